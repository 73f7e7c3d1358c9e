// Functions of two tensors, with broadcasting. The output may lie on an operand of its own shape and type.
#ifndef EDGEWISE_MICRO_KERNELS_BINARY_H_
#define EDGEWISE_MICRO_KERNELS_BINARY_H_

#include "micro/kernels/walk.h"

// clang-format off
/// As BinaryKind on the host.
enum {
  EW_ADD, EW_SUB, EW_MUL, EW_DIV, EW_FLOOR_DIV, EW_FLOOR_MOD, EW_TRUNC_MOD, EW_POW, EW_MIN, EW_MAX,
  EW_SQUARED_DIFFERENCE, EW_ATAN2, EW_PRELU, EW_AND, EW_OR, EW_XOR, EW_SHIFT_LEFT, EW_SHIFT_RIGHT,
  EW_EQUAL, EW_NOT_EQUAL, EW_LESS, EW_LESS_EQUAL, EW_GREATER, EW_GREATER_EQUAL
};

#define EW_COMPARE(kind, a, b)                                                                         \
  ((kind) == EW_EQUAL ? (a) == (b) : (kind) == EW_NOT_EQUAL ? (a) != (b) : (kind) == EW_LESS ? (a) < (b) \
   : (kind) == EW_LESS_EQUAL ? (a) <= (b) : (kind) == EW_GREATER ? (a) > (b) : (a) >= (b))
// clang-format on

typedef struct {
  ew_format a, b, output;
  ew_walk walk;
} ew_binary;

/// TFLite's integer recipes.
typedef struct {
  int32_t kind;
  int32_t left_shift;  ///< Of the operands of a sum, a difference or a comparison, before their own factors.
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
    if (kind >= EW_EQUAL) return EW_COMPARE(kind, x, y);
    value = kind == EW_ADD ? (int64_t)x + y : (int64_t)x - y;
    if (kind == EW_SQUARED_DIFFERENCE) value *= value;
  }
  return ew_from_steps(&binary->output, ew_apply(ew_saturate(value, 32), factor.multiplier, factor.shift));
}

/// For any recipe but a quotient's.
EW_KERNEL void ew_binary_quantized(const ew_binary* binary, const ew_recipe* recipe, const void* a, const void* b,
                                   void* output) {
  EW_FOR_EACH_PAIR(&binary->walk) {
    const int32_t x = ew_load(binary->a.type, a, i), y = ew_load(binary->b.type, b, j);
    ew_store(binary->output.type, output, at, ew_follow_recipe(binary, recipe, x, y));
  }
}

EW_KERNEL void ew_divide_quantized(const ew_binary* binary, const ew_recipe* recipe, const void* a, const void* b,
                                   void* output) {
  EW_FOR_EACH_PAIR(&binary->walk) {
    const int32_t steps = ew_rescale_quotient(ew_load(binary->a.type, a, i) - binary->a.zero_point,
                                              ew_load(binary->b.type, b, j) - binary->b.zero_point,
                                              recipe->result.multiplier, recipe->result.shift);
    ew_store(binary->output.type, output, at, ew_from_steps(&binary->output, steps));
  }
}

EW_INLINE int ew_divides(int32_t kind) { return kind >= EW_DIV && kind <= EW_TRUNC_MOD; }

/// For any kind but a power or an angle, and a divisor other than 0. Results wrap.
EW_INLINE int64_t ew_integer_function(int32_t kind, int64_t a, int64_t b) {
  const uint64_t x = (uint64_t)a, y = (uint64_t)b;
  if (ew_divides(kind)) {
    const int is_short = a == (int32_t)a && b == (int32_t)b;
    const int64_t quotient = b == -1 ? (int64_t)(0 - x) : is_short ? (int32_t)a / (int32_t)b : a / b;
    const int64_t remainder = (int64_t)(x - (uint64_t)quotient * y);
    const int lower = (kind == EW_FLOOR_DIV || kind == EW_FLOOR_MOD) && remainder != 0 && (remainder < 0) != (b < 0);
    return kind <= EW_FLOOR_DIV ? quotient - lower : remainder + (lower ? b : 0);
  }
  // clang-format off
  switch (kind) {
    case EW_ADD: return (int64_t)(x + y);
    case EW_SUB: return (int64_t)(x - y);
    case EW_MUL: return (int64_t)(x * y);
    case EW_MIN: return a < b ? a : b;
    case EW_MAX: return a > b ? a : b;
    case EW_SQUARED_DIFFERENCE: return (int64_t)((x - y) * (x - y));
    case EW_PRELU: return a < 0 ? (int64_t)(x * y) : a;
    case EW_AND: return a & b;
    case EW_OR: return a | b;
    case EW_XOR: return a ^ b;
    case EW_SHIFT_LEFT: return y < 64 ? (int64_t)(x << y) : 0;
    case EW_SHIFT_RIGHT: return a >> (b > 63 ? 63 : b < 0 ? 0 : b);
    default: return EW_COMPARE(kind, a, b);
  }
  // clang-format on
}

/// The usual kinds on int32, without a clamp. False for the others, and for a divisor that needs care.
EW_KERNEL int ew_binary_int32(const ew_walk* walk, int32_t kind, const int32_t* a, const int32_t* b, int32_t* output) {
  const int32_t a_step = walk->axes[0].a, b_step = walk->axes[0].b;
  if (kind == EW_DIV ? walk->rank > 1 || b_step != 0 || *b <= 0 : kind > EW_MUL && kind != EW_MIN && kind != EW_MAX)
    return 0;
  for (int32_t row = 0, i, j, length; (length = ew_walk_row(walk, row, &i, &j)) > 0; ++row) {
    const int32_t *x = a + i, *y = b + j, *end = output + length;
#define EW_SET_ROW(condition, value) \
  for (; (condition) && output != end; x += a_step, y += b_step) (*output++ = (int32_t)(value))
    EW_SET_ROW(kind == EW_ADD, (uint32_t)*x + (uint32_t)*y);
    EW_SET_ROW(kind == EW_SUB, (uint32_t)*x - (uint32_t)*y);
    EW_SET_ROW(kind == EW_MUL, (uint32_t)*x * (uint32_t)*y);
    EW_SET_ROW(kind == EW_DIV, *x / *y);
    EW_SET_ROW(kind == EW_MIN, ew_min(*x, *y));
    EW_SET_ROW(kind == EW_MAX, ew_max(*x, *y));
  }
  return 1;
}

/// On plain integers other than uint64, with the result clamped from `low` to `high` unless both are 0. False if it
/// divides by zero.
EW_KERNEL int ew_binary_integer(const ew_binary* binary, int32_t kind, int32_t low, int32_t high, const void* a,
                                const void* b, void* output) {
  const int32_t type = binary->a.type, output_type = binary->output.type;
  if (type == EW_INT32 && low == high &&
      ew_binary_int32(&binary->walk, kind, (const int32_t*)a, (const int32_t*)b, (int32_t*)output)) {
    return 1;
  }
  EW_FOR_EACH_PAIR(&binary->walk) {
    const int64_t y = ew_load_wide(type, b, j);
    if (y == 0 && ew_divides(kind)) return 0;
    int64_t value = ew_integer_function(kind, ew_load_wide(type, a, i), y);
    if (low != high) value = value < low ? low : value > high ? high : value;
    ew_store_wide(output_type, output, at, value);
  }
  return 1;
}

/// On real values, with the result clamped from `low` to `high`.
EW_KERNEL void ew_binary_real(const ew_binary* binary, float (*function)(float, float), float low, float high,
                              const void* a, const void* b, void* output) {
  if (binary->output.type == EW_FLOAT32) {
    EW_FOR_EACH_PAIR(&binary->walk) {
      ((float*)output)[at] = ew_clamp_real(function(((const float*)a)[i], ((const float*)b)[j]), low, high);
    }
    return;
  }
  EW_FOR_EACH_PAIR(&binary->walk) {
    const float value = function(ew_load_real(&binary->a, a, i), ew_load_real(&binary->b, b, j));
    ew_store_real(&binary->output, output, at, ew_clamp_real(value, low, high), 1);
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_BINARY_H_
