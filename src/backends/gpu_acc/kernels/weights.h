// The weights of a convolution or a dense layer, in blocks of four input by four output channels.
#pragma once

#include "backends/gpu_acc/kernels/linear.h"

namespace edgewise::gpu_acc {

/// [output slice, tap, input slice, 4, 4], so that a work item reads each of its slices' weights as one run.
///
/// With groups, an output slice has blocks only for the `span` input slices from its `start`, and the weights that join
/// different groups are zero.
struct WeightBlocks {
  /// `by_output`: each slice of a block is one output's four weights, as a dot product needs, and not one input's.
  WeightBlocks(const Recorder& recorder, const LinearView& layer, bool by_output);

  std::vector<int32_t> starts;
  int64_t span = 1;
  DeviceTensor blocks;  ///< 8-bit weights stay as they are stored.
};

/// The sum of each output's weights, for a layer that sums in integers.
std::vector<int32_t> weight_sums(const Recorder& recorder, const LinearView& layer);

}  // namespace edgewise::gpu_acc
