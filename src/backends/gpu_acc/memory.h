// Which tensors of a partition share a buffer.
#pragma once

#include <span>
#include <vector>

#include "backends/gpu_acc/recorder.h"

namespace edgewise::gpu_acc {

/// Tensors take turns in whole buffers. Parts of one arena would pack tighter, but no one buffer may be very large, and
/// images over parts of a buffer are faulty in some drivers.
struct BufferPlan {
  std::vector<size_t> sizes;
  std::vector<size_t> of_block;  ///< An index into `sizes`.
};

/// The uploaded blocks are written before the first launch, and the downloaded ones read after the last.
BufferPlan plan_buffers(const Recorder& recorded, std::span<const int> uploaded, std::span<const int> downloaded);

}  // namespace edgewise::gpu_acc
