// Visiting two strided operands together, and the operators that only move elements.
#ifndef EDGEWISE_MICRO_KERNELS_WALK_H_
#define EDGEWISE_MICRO_KERNELS_WALK_H_

#include "micro/kernels/common.h"

enum { EW_MAX_AXES = 5 };

typedef struct {
  int32_t length;
  int32_t a, b;  ///< The operands' steps, in elements.
} ew_walk_axis;

/// The innermost axis comes first, and is a row. All zeros is a walk over one element.
typedef struct {
  int32_t rank;
  ew_walk_axis axes[EW_MAX_AXES];
} ew_walk;

/// Adds the next axis outwards, merging it with the last where both operands allow. False if there is no room.
EW_INLINE int ew_walk_add(ew_walk* walk, int32_t length, int32_t a, int32_t b) {
  if (length == 1) return 1;
  ew_walk_axis* last = &walk->axes[ew_max(walk->rank - 1, 0)];
  if (walk->rank > 0 && a == (int64_t)last->a * last->length && b == (int64_t)last->b * last->length) {
    last->length *= length;
    return 1;
  }
  if (walk->rank == EW_MAX_AXES) return 0;
  const ew_walk_axis axis = {length, a, b};
  walk->axes[walk->rank++] = axis;
  return 1;
}

/// Sets where a row starts in each operand, and returns its length: 0 once there are no more rows.
EW_INLINE int32_t ew_walk_row(const ew_walk* walk, int32_t row, int32_t* a, int32_t* b) {
  *a = *b = 0;
  for (int32_t i = 1; i < walk->rank; row /= walk->axes[i++].length) {
    const int32_t position = row % walk->axes[i].length;
    *a += position * walk->axes[i].a;
    *b += position * walk->axes[i].b;
  }
  return row > 0 ? 0 : ew_max(walk->axes[0].length, 1);
}

/// From operand a to operand b, which do not overlap.
EW_KERNEL void ew_copy(const ew_walk* walk, int32_t element_size, const void* from, void* to) {
  const int32_t source_step = walk->axes[0].a * element_size, target_step = walk->axes[0].b * element_size;
  int32_t a, b, length;
  for (int32_t row = 0; (length = ew_walk_row(walk, row, &a, &b)) > 0; ++row) {
    const char* source = (const char*)from + a * element_size;
    char* target = (char*)to + b * element_size;
    if (source_step == element_size && target_step == element_size) {
      memcpy(target, source, (size_t)length * (size_t)element_size);
    } else if (element_size == 1) {
      for (int32_t i = 0; i < length; ++i) target[i * target_step] = source[i * source_step];
    } else if (element_size == 2) {
      for (int32_t i = 0; i < length; ++i) EW_MOVE(target + i * target_step, source + i * source_step, 2);
    } else if (element_size == 4) {
      for (int32_t i = 0; i < length; ++i) EW_MOVE(target + i * target_step, source + i * source_step, 4);
    } else {
      for (int32_t i = 0; i < length; ++i)
        memcpy(target + i * target_step, source + i * source_step, (size_t)element_size);
    }
  }
}

/// To the same place, a lower one or one apart. In pieces that do not overlap, since a C library's memmove may go a
/// byte at a time.
EW_KERNEL void ew_move_down(void* to, const void* from, int32_t bytes) {
  const uintptr_t distance = (uintptr_t)from - (uintptr_t)to;
  for (int32_t done = 0, piece; distance != 0 && done < bytes; done += piece) {
    piece = distance < (uintptr_t)(bytes - done) ? (int32_t)distance : bytes - done;
    memcpy((char*)to + done, (const char*)from + done, (size_t)piece);
  }
}

/// Repeats one element.
EW_KERNEL void ew_fill(const void* value, int32_t element_size, void* output, int32_t count) {
  if (element_size == 1) {
    memset(output, *(const uint8_t*)value, (size_t)count);
    return;
  }
  const int32_t size = count * element_size;
  memcpy(output, value, (size_t)element_size);
  for (int32_t done = element_size; done < size; done += ew_min(done, size - done)) {
    memcpy((char*)output + done, output, (size_t)ew_min(done, size - done));
  }
}

/// Sets output `at` from the operands' elements `i` and `j`.
#define EW_FOR_EACH_PAIR(walk)                                                                  \
  for (int32_t row = 0, at = 0, i, j, left; (left = ew_walk_row(walk, row, &i, &j)) > 0; ++row) \
    for (; left > 0; --left, ++at, i += (walk)->axes[0].a, j += (walk)->axes[0].b)

/// Half of a selection: takes operand b where operand a, a bool, is `wanted`.
EW_KERNEL void ew_copy_where(const ew_walk* walk, int wanted, int32_t element_size, const void* condition,
                             const void* from, void* to) {
  EW_FOR_EACH_PAIR(walk) {
    if ((((const uint8_t*)condition)[i] != 0) != wanted) continue;
    for (int32_t byte = 0; byte < element_size; ++byte) {
      ((char*)to)[at * element_size + byte] = ((const char*)from)[j * element_size + byte];
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_WALK_H_
