// Reading and writing by index. Each kernel is false if an index is out of range, and then stops.
#ifndef EDGEWISE_MICRO_KERNELS_INDEXING_H_
#define EDGEWISE_MICRO_KERNELS_INDEXING_H_

#include "micro/kernels/walk.h"

/// The data is [batches, outer, lengths..., bytes], the indices are [batches, count, depth], and the slices that they
/// name are [batches, outer, count, bytes].
typedef struct {
  int32_t batches, outer, count, bytes;
  int32_t index_type;
  int32_t wraps;  ///< A negative index counts from the end.
  int32_t depth;
  int32_t lengths[EW_MAX_AXES];
} ew_indexing;

/// The byte of the data at which a slice starts, or -1.
EW_INLINE int32_t ew_slice_start(const ew_indexing* indexing, const void* indices, int32_t slice) {
  const int32_t block = slice / indexing->count;
  const int32_t first = (block / indexing->outer * indexing->count + slice % indexing->count) * indexing->depth;
  int32_t start = block;
  for (int32_t axis = 0; axis < indexing->depth; ++axis) {
    const int32_t length = indexing->lengths[axis];
    int64_t index = ew_load_wide(indexing->index_type, indices, first + axis);
    if (index < 0 && indexing->wraps) index += length;
    if (index < 0 || index >= length) return -1;
    start = start * length + (int32_t)index;
  }
  return start * indexing->bytes;
}

EW_INLINE int32_t ew_slice_count(const ew_indexing* indexing) {
  return indexing->batches * indexing->outer * indexing->count;
}

EW_KERNEL int ew_gather_slices(const ew_indexing* indexing, const void* data, const void* indices, void* output) {
  const int32_t bytes = indexing->bytes;
  char* target = (char*)output;
  for (int32_t slice = 0, count = ew_slice_count(indexing); slice < count; ++slice, target += bytes) {
    const int32_t start = ew_slice_start(indexing, indices, slice);
    if (start < 0) return 0;
    if (bytes == 1) {
      *target = ((const char*)data)[start];
    } else {
      memcpy(target, (const char*)data + start, (size_t)bytes);
    }
  }
  return 1;
}

/// Updates replace what is there or, for a type that is not -1, are added to it.
EW_KERNEL int ew_scatter_slices(const ew_indexing* indexing, int32_t added_type, const void* indices,
                                const void* updates, void* data) {
  const int32_t bytes = indexing->bytes, elements = added_type < 0 ? 0 : bytes / ew_max(ew_size_of(added_type), 1);
  const char* source = (const char*)updates;
  for (int32_t slice = 0, count = ew_slice_count(indexing); slice < count; ++slice, source += bytes) {
    const int32_t start = ew_slice_start(indexing, indices, slice);
    if (start < 0) return 0;
    void* target = (char*)data + start;
    if (added_type < 0) memcpy(target, source, (size_t)bytes);
    for (int32_t i = 0; i < elements; ++i) {
      if (added_type == EW_FLOAT32) {
        ((float*)target)[i] += ((const float*)(const void*)source)[i];
      } else {
        const uint64_t update = (uint64_t)ew_load_wide(added_type, source, i);
        ew_store_wide(added_type, target, i, (int64_t)((uint64_t)ew_load_wide(added_type, target, i) + update));
      }
    }
  }
  return 1;
}

/// From [outer, length, bytes] to [outer, count, bytes], by indices that are known to be in range.
EW_KERNEL void ew_pick(const int32_t* indices, int32_t count, int32_t outer, int32_t length, int32_t bytes,
                       const void* input, void* output) {
  char* target = (char*)output;
  const char* block = (const char*)input;
  for (int32_t i = 0; i < outer; ++i, block += length * bytes) {
    for (int32_t j = 0; j < count; ++j, target += bytes) {
      if (bytes == 1) {
        *target = block[indices[j]];
      } else {
        memcpy(target, block + indices[j] * bytes, (size_t)bytes);
      }
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_INDEXING_H_
