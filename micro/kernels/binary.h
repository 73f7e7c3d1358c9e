// Functions of two tensors, with broadcasting. The output may lie on an operand of its own shape and type.
#ifndef EDGEWISE_MICRO_KERNELS_BINARY_H_
#define EDGEWISE_MICRO_KERNELS_BINARY_H_

#include "micro/kernels/walk.h"

enum { EW_ADD, EW_SUB, EW_MUL, EW_MIN, EW_MAX, EW_SQUARED_DIFFERENCE, EW_PRELU };

typedef struct {
  ew_walk walk;
  ew_format a, b, output;
} ew_binary;

/// TFLite's integer recipes.
typedef struct {
  int32_t kind;
  int32_t left_shift;  ///< Of the operands of a sum or a difference, before their own factors.
  ew_factor a, b;      ///< For PRelu, `a` is that of the positive side.
  ew_factor result;
} ew_recipe;

EW_INLINE int32_t ew_follow_recipe(const ew_binary* binary, const ew_recipe* recipe, int32_t x, int32_t y) {
  const int32_t kind = recipe->kind;
  if (kind == EW_MIN || kind == EW_MAX) {
    return ew_clamp(kind == EW_MIN ? ew_min(x, y) : ew_max(x, y), binary->output.min, binary->output.max);
  }
  x -= binary->a.zero_point;
  y -= binary->b.zero_point;
  int64_t value = (int64_t)x * y;
  ew_factor factor = recipe->result;
  if (kind == EW_PRELU && x >= 0) {
    value = x;
    factor = recipe->a;
  } else if (kind != EW_MUL && kind != EW_PRELU) {
    x = ew_apply(ew_saturating_shift(x, recipe->left_shift, 32), recipe->a.multiplier, recipe->a.shift);
    y = ew_apply(ew_saturating_shift(y, recipe->left_shift, 32), recipe->b.multiplier, recipe->b.shift);
    value = kind == EW_ADD ? (int64_t)x + y : (int64_t)x - y;
    if (kind == EW_SQUARED_DIFFERENCE) value *= value;
  }
  return ew_from_steps(&binary->output, ew_apply(ew_saturate(value, 32), factor.multiplier, factor.shift));
}

/// Sets output `at` from the operands' elements `i` and `j`.
#define EW_FOR_EACH_PAIR(walk)                                                                  \
  for (int32_t row = 0, at = 0, i, j, left; (left = ew_walk_row(walk, row, &i, &j)) > 0; ++row) \
    for (; left > 0; --left, ++at, i += (walk)->axes[0].a, j += (walk)->axes[0].b)

EW_KERNEL void ew_binary_quantized(const ew_binary* binary, const ew_recipe* recipe, const void* a, const void* b,
                                   void* output) {
  EW_FOR_EACH_PAIR(&binary->walk) {
    const int32_t x = ew_load(binary->a.type, a, i), y = ew_load(binary->b.type, b, j);
    ew_store(binary->output.type, output, at, ew_follow_recipe(binary, recipe, x, y));
  }
}

/// On plain integers, which wrap.
EW_KERNEL void ew_binary_integer(const ew_binary* binary, int32_t (*function)(int32_t, int32_t), const void* a,
                                 const void* b, void* output) {
  EW_FOR_EACH_PAIR(&binary->walk) {
    ew_store(binary->output.type, output, at, function(ew_load(binary->a.type, a, i), ew_load(binary->b.type, b, j)));
  }
}

/// On real values, with the result clamped from `low` to `high`.
EW_KERNEL void ew_binary_real(const ew_binary* binary, float (*function)(float, float), float low, float high,
                              const void* a, const void* b, void* output) {
  EW_FOR_EACH_PAIR(&binary->walk) {
    const float value = function(ew_load_real(&binary->a, a, i), ew_load_real(&binary->b, b, j));
    ew_store_real(&binary->output, output, at, ew_clamp_real(value, low, high), 1);
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_BINARY_H_
