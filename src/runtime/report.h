// What a plan holds and what it cost, for inspect, bench and tests.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "edgewise/tensor.h"

namespace edgewise {

struct SourceNode;
class Stage;

/// Told of each step of a profiled run as it ends, with the seconds that it took, nested graphs included.
using StepObserver = std::function<void(const Stage& stage, size_t step, double seconds)>;

/// The `op` of a step that copies tensors to or from a device. Its `outputs` are what it copies.
inline constexpr const char* kTransferOp = "Transfer";

/// One kernel call: a node, or several that a backend fused.
struct StepReport {
  std::vector<std::string> names;          ///< Of the model's own nodes, in order.
  std::vector<std::string> model_ops;      ///< Their operators, in the format's words.
  std::vector<const SourceNode*> origins;  ///< Those nodes themselves.
  std::string op;                          ///< Ours, such as "Conv+Add".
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
  std::vector<const Stage*> stages;  ///< That hold them. Valid until the next run.
  size_t arena_bytes = 0;
  /// False if some shapes depend on values, so that the rest of the model is planned only as it runs.
  bool complete = true;
};

}  // namespace edgewise
