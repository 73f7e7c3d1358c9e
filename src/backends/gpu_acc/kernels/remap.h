#pragma once

#include <cstdint>
#include <vector>

#include "backends/gpu_acc/kernel_writer.h"
#include "backends/gpu_acc/recorder.h"

namespace edgewise::gpu_acc {

/// Where one axis of an output comes from: for each of its positions, a position along an axis of the input, or -1 for
/// padding.
struct AxisSource {
  int axis;
  std::vector<int32_t> positions;

  static AxisSource counting(int axis, int64_t length, int64_t start = 0, int64_t step = 1);
};

/// The one kernel behind transposing, slicing, padding, broadcasting and nearest-neighbour resizing: each axis of the
/// output computes its share of the source's address, or looks it up in a table. `fill` is a stored value.
KernelWriter remapping(Recorder& recorder, const Node& node, const DeviceTensor& x,
                       const std::vector<AxisSource>& sources, double fill = 0);

}  // namespace edgewise::gpu_acc
