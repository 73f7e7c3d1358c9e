// TFLite Micro's Signal operators, which make audio features in integers. Their kernels are those in micro/signal.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/op.h"
#include "micro/signal/signal.h"

namespace edgewise {

/// One operator, for one type of its first input.
struct SignalForm {
  std::string_view name;    ///< The custom code.
  std::string_view header;  ///< In micro/signal.
  std::string_view kernel;

  /// Throws if there is none.
  static const SignalForm& of(std::string_view name, DataType input);
  std::vector<std::string> option_names() const;
};

/// Takes the operator's inputs and then, if it needs one, its table.
struct Signal {
  struct Plan {
    ew_signal signal;
    ew_signal_needs needs;
  };

  const SignalForm* form = nullptr;
  std::vector<int32_t> options;  ///< In the order of their names.
  std::vector<TensorType> outputs;
  int64_t variable = 0;  ///< Holds its state, if it has any.

  size_t operand_count() const;
  /// Throws if the tensors and the options do not fit one another.
  Plan plan(std::span<const TensorType> operands) const;
  /// Of the state or the table.
  static TensorType memory_type(int64_t bytes) { return {DataType::Int32, {(bytes + 3) / 4}}; }

  std::string_view name() const { return form->name; }
  static constexpr std::string_view kName = "Signal";
  static constexpr bool kUsesEnvironment = true;
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const Signal&) const = default;
};

}  // namespace edgewise
