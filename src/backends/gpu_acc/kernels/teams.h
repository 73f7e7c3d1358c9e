// Work items that share one long loop, and then combine their results through local memory.
#pragma once

#include <string_view>
#include <vector>

#include "backends/gpu_acc/kernels/kernels.h"
#include "ops/reduce.h"

namespace edgewise::gpu_acc {

/// Starts a body with a team for each of `jobs` loops of this length. It declares the work item's `job`, its number
/// `member`, the size `team`, and `spare`: the grid's last teams repeat a job, and must store nothing.
/// Every work item has to reach each `combine`, so the body may not return early.
void form_teams(KernelWriter& kernel, const Traits& traits, int64_t jobs, int64_t length);
/// Leaves every member's variable, a VALUE, with the team's result. `operation` is a function or a macro of two values.
void combine(KernelWriter& kernel, std::string_view variable, std::string_view operation);

/// Teams that each walk one lane of a tensor: the slices along some neighbouring axes. Where those axes include the
/// channels, a lane's values are all combined; otherwise each of a slice's four places is a lane of its own.
class Lanes {
 public:
  /// Starts the body, in which the tensor is `x`.
  Lanes(KernelWriter& kernel, const Traits& traits, const DeviceTensor& x, int first_axis, int last_axis, bool floats);

  /// Declares a variable that holds the reduction over the lane of `term`, an expression of the slice `here`.
  void fold(std::string_view variable, ReduceKind kind, std::string_view term);
  /// Stores `term` for each of the lane's slices, to an output of x's shape.
  void store_each(std::string_view term);

 private:
  KernelWriter& kernel_;
  bool floats_;
  bool across_channels_;
};

/// The kernel whose result is the total, not yet divided for a mean, along these axes, which keep length 1.
KernelWriter reduction(Recorder& recorder, DeviceTensor x, std::vector<int> axes, ReduceKind kind);

}  // namespace edgewise::gpu_acc
