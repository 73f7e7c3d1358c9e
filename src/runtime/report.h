// What a plan holds and what it cost, for inspect, bench and tests.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "edgewise/tensor.h"

namespace edgewise {

/// The `op` of a step that copies tensors to or from a device. Its `outputs` are what it copies.
inline constexpr const char* kTransferOp = "Transfer";

/// One kernel call: a node, or several that a backend fused.
struct StepReport {
  std::vector<std::string> names;      ///< Of the model's own nodes, in order.
  std::vector<std::string> model_ops;  ///< Their operators, in the format's words.
  std::string op;                      ///< Ours, such as "Conv+Add".
  std::string backend;
  std::string kernel;
  std::vector<std::string> refusals;  ///< "backend: reason", for each one earlier in the list.
  std::vector<TensorType> outputs;
  int64_t multiply_adds = 0;
  /// While profiling. A step that runs a nested graph leaves out that graph's steps, which have reports of their own.
  int64_t calls = 0;
  double seconds = 0;
};

struct PlanReport {
  std::vector<StepReport> steps;
  size_t arena_bytes = 0;
  /// False if some shapes depend on values, so that the rest of the model is planned only as it runs.
  bool complete = true;
};

}  // namespace edgewise
