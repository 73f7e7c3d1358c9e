// Running a nested graph repeatedly. Each step's results are the next one's state, followed by values to be stacked.
// The outputs, which are dynamic, are the last state and the stacks. The last inputs go to every step unchanged.
#pragma once

#include "graph/op.h"

namespace edgewise {

/// How one of a body's results is gathered over the steps.
struct Stacking {
  int64_t axis = 0;  ///< Of the stack. May count from the end.
  bool reverse = false;
  TensorType if_empty;  ///< Stands for a step's result if there is no step.
  bool joins = false;   ///< Instead of stacking the results, join their elements into one vector. Shapes may differ.

  bool operator==(const Stacking&) const = default;
};

/// Inputs: an optional limit on the steps, an optional first condition, the state, and the unchanging tensors.
/// The body gets the step's int64 number in the limit's place, and gives the next condition before its other results.
struct Loop {
  size_t body = 0;
  size_t states = 0;
  std::vector<Stacking> stacks;

  static constexpr std::string_view kName = "Loop";
  static constexpr bool kUsesEnvironment = true;
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const Loop&) const = default;
};

/// Inputs: the state, the sequences, and the unchanging tensors.
/// There is a step for each position of the sequences' first axis, and the body gets that slice of each.
struct Scan {
  size_t body = 0;
  size_t states = 0;
  size_t sequences = 1;
  std::vector<Stacking> stacks;

  static constexpr std::string_view kName = "Scan";
  static constexpr bool kUsesEnvironment = true;
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const Scan&) const = default;
};

}  // namespace edgewise
