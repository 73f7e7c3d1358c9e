// State that a session keeps from run to run, in numbered variables.
#pragma once

#include <optional>

#include "graph/op.h"

namespace edgewise {

/// Takes no inputs. A variable that was never assigned holds real zeros.
struct ReadVariable {
  /// What happens when the variable holds another shape than `type`.
  enum class Mismatch : uint8_t { Fail, Restart };

  int64_t variable = 0;
  std::optional<TensorType> type;  ///< Without it the output is dynamic, and the variable must have been assigned.
  Mismatch on_mismatch = Mismatch::Fail;

  static constexpr std::string_view kName = "ReadVariable";
  static constexpr bool kUsesEnvironment = true;
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const ReadVariable&) const = default;
};

/// Takes the new value, and has no outputs.
struct WriteVariable {
  int64_t variable = 0;

  static constexpr std::string_view kName = "WriteVariable";
  static constexpr bool kUsesEnvironment = true;
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const WriteVariable&) const = default;
};

}  // namespace edgewise
