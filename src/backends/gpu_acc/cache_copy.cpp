#include "backends/gpu_acc/cache_copy.h"

#include <bit>

#include "backends/gpu_acc/device_tensor.h"
#include "backends/gpu_acc/opencl/device.h"

namespace edgewise::gpu_acc {

void update_copy(Queue& queue, PagedCache& pages, const CacheUse& use) {
  const int64_t heads = use.shape[0] * use.shape[1];
  const int64_t row_floats = slices_of(use.shape) * 4;
  const size_t position_bytes = heads * row_floats * sizeof(float);
  const int64_t needed = use.old_length.value_or(use.shape[2]);
  pages.reserve(use.shape);
  const int64_t copied = std::min(pages.copied, needed);

  if (pages.copy == nullptr || copy_of(pages).capacity < use.shape[2]) {
    const auto capacity = std::min<uint64_t>(std::bit_ceil<uint64_t>(std::max(use.shape[2], kPagePositions)),
                                             queue.device().info.traits.largest_buffer / position_bytes);
    const Buffer larger = queue.device().make_buffer(capacity * position_bytes);
    if (copied > 0) queue.copy(copy_of(pages).buffer, larger, copied * position_bytes);
    pages.copy = std::make_shared<CacheCopy>(CacheCopy{larger, static_cast<int32_t>(capacity)});
  }
  if (copied < needed) {
    std::vector<float> rows((needed - copied) * heads * row_floats);
    for (int64_t row = 0; row < (needed - copied) * heads; ++row)
      pages.read(row % heads, copied + row / heads, 1, &rows[row * row_floats]);
    queue.write(copy_of(pages).buffer, copied * position_bytes, std::as_bytes(std::span(rows)));
  }
  // An append changes the copy first. Should the run fail before the host has the same rows, none of it counts.
  pages.copied = use.old_length ? 0 : needed;
}

}  // namespace edgewise::gpu_acc
