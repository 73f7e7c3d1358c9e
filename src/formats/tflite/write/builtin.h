// One of TFLite's builtin operators, as a node of a graph that is being written.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "formats/tflite/tflite_model.h"

namespace edgewise::tflite {

struct NamedGraph;

struct Builtin {
  TfliteOperator op;  ///< Without its tensors, which are the node's.
  std::vector<TensorType> outputs;
  bool has_effects = false;
  std::map<size_t, TfliteTensor> states;  ///< Variable tensors, by their place among the inputs.
  std::vector<TfliteTensor> intermediates;
  std::vector<std::shared_ptr<NamedGraph>> graphs;  ///< A loop's test and its body, which are still to be written.

  static constexpr std::string_view kName = "Builtin";
  /// It has no kernel, so it must not be folded.
  static constexpr bool kUsesEnvironment = true;
  void infer(Inference& inference) const { inference.outputs = outputs; }
  void run(const Operands&) const;
  bool operator==(const Builtin&) const { return false; }
};

int32_t builtin_code(std::string_view name);

/// The farthest that a value of an 8-bit or 16-bit type can lie from its zero point.
double most_steps(const TensorType& type);

/// Chooses the version. Throws Unsupported unless TFLite's kernel takes such operands; an omitted one is null.
Builtin make_builtin(std::string_view name, std::span<const TensorType* const> inputs, std::vector<TensorType> outputs,
                     const Options& options);

}  // namespace edgewise::tflite
