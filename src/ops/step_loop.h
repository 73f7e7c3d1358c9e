// A recurrent layer as a loop over one step's graph, which a model on its way to a .tflite file has in its place.
#pragma once

#include <memory>

#include "base/function_ref.h"
#include "graph/graph.h"

namespace edgewise {

/// (sequence [T, ...], states...) gives the first state after each step, [T, ...], and then the last states.
struct StepLoop {
  /// Takes one of the sequence's items and the states, and gives the next states.
  std::shared_ptr<const Graph> step;
  bool reverse = false;

  /// Takes the steps with the reference kernels. `visit` gets each one's position, inputs and outputs.
  using Visit = FunctionRef<void(int64_t, std::span<const Tensor>, std::span<const Tensor>)>;
  void for_each_step(std::span<const Tensor* const> inputs, Visit visit) const;

  static constexpr std::string_view kName = "StepLoop";
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const StepLoop&) const = default;
};

}  // namespace edgewise
