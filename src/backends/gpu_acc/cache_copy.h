// The device's copy of a session's paged cache.
//
// The host's pages always hold the whole cache, so any backend can run the next call. The copy is brought up to date
// from them before a partition runs, which moves nothing if the device made the last change itself. It lies as
// [position, head, slices] in float32, so that growing moves no row.
#pragma once

#include "backends/gpu_acc/opencl/queue.h"
#include "ops/paged_cache.h"

namespace edgewise::gpu_acc {

struct CacheCopy {
  Buffer buffer;
  int32_t capacity = 0;  ///< In positions.
};

/// What a partition needs of one cache.
struct CacheUse {
  size_t cache = 0;
  Shape shape;                        ///< After any append.
  std::optional<int64_t> old_length;  ///< If the partition appends.
};

void update_copy(Queue& queue, PagedCache& pages, const CacheUse& use);
/// After `update_copy`.
inline const CacheCopy& copy_of(const PagedCache& pages) { return *static_cast<const CacheCopy*>(pages.copy.get()); }

}  // namespace edgewise::gpu_acc
