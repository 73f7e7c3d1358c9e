// Checking backends against CpuRef, node by node.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "diagnose/difference.h"
#include "edgewise/session.h"
#include "runtime/loaded_model.h"
#include "runtime/report.h"

namespace edgewise {

/// One node, or several that a backend fused, run on the inputs that CpuRef gave it.
struct Check {
  StepReport step;
  size_t nodes = 1;
  Difference difference;  ///< Of its worst output, over all calls.
  double allowed = 0;
  bool diverged = false;
};

struct Divergence {
  Check check;
  std::vector<Tensor> inputs;  ///< Weights too.
  Tensor expected;
  Tensor actual;
};

struct Verification {
  std::vector<Check> checks;  ///< In the order in which they ran.
  int64_t nodes_on_reference = 0;
  std::optional<Divergence> first_divergence;
};

/// Runs the model once on CpuRef, and beside it each node and each fused step on the backend that `options` choose.
/// An error therefore stays with the node that made it. `tolerance` is for floats, as a share of a tensor's largest
/// value. A quantised node may be one step off, unless the mode is exact.
Verification verify(const std::shared_ptr<const LoadedModel>& model, const SessionOptions& options,
                    std::span<const Tensor> inputs, double tolerance);

}  // namespace edgewise
