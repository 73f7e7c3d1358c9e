// How tensors lie on the device.
//
// The last axis is the channels, and all the others together number the pixels. A pixel's channels lie together in
// slices of four, and the last slice is filled up with zeros. So where the channels are a multiple of four, the layout
// is the host's.
#pragma once

#include <optional>

#include "backends/gpu_acc/opencl/api.h"
#include "base/checked.h"
#include "graph/types.h"

namespace edgewise::gpu_acc {

inline int64_t channels_of(const Shape& shape) { return shape.empty() ? 1 : shape.back(); }
inline int64_t slices_of(const Shape& shape) { return divide_up(channels_of(shape), 4); }
inline int64_t pixels_of(const Shape& shape) { return product(shape) / channels_of(shape); }

struct DeviceTensor {
  Shape shape;
  DataType element = DataType::Float32;  ///< As stored: a float32 tensor of the graph may be float16 here.
  Buffer constant;                       ///< Null for a tensor that a run computes,
  int block = -1;                        ///< which is in this block of the partition's memory,
  std::optional<size_t> cache;           ///< or is the copy of this cache.

  int64_t channels() const { return channels_of(shape); }
  int64_t slices() const { return slices_of(shape); }
  int64_t pixels() const { return pixels_of(shape); }
  int64_t all_slices() const { return pixels() * slices(); }
  uint64_t byte_size() const { return all_slices() * 4 * size_of(element); }
  bool is_dense() const { return channels() % 4 == 0; }
};

}  // namespace edgewise::gpu_acc
