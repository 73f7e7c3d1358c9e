// Functions of each element. The output may lie on the input, unless its elements are larger.
#ifndef EDGEWISE_MICRO_KERNELS_UNARY_H_
#define EDGEWISE_MICRO_KERNELS_UNARY_H_

#include "micro/kernels/walk.h"

typedef struct {
  int32_t count;
  ew_format input, output;
} ew_unary;

/// Any function from one byte to another.
EW_KERNEL void ew_look_up(const uint8_t* table, const void* input, void* output, int32_t count) {
  const uint8_t* from = (const uint8_t*)input;
  uint8_t* to = (uint8_t*)output;
  int32_t i = 0;
#ifdef EW_HELIUM
  for (; i + 16 <= count; i += 16) vstrbq_u8(to + i, vldrbq_gather_offset_u8(table, vldrbq_u8(from + i)));
#endif
  for (; i + 4 <= count; i += 4) {
    const uint32_t a = table[from[i]], b = table[from[i + 1]], c = table[from[i + 2]], d = table[from[i + 3]];
    to[i] = (uint8_t)a, to[i + 1] = (uint8_t)b, to[i + 2] = (uint8_t)c, to[i + 3] = (uint8_t)d;
  }
  for (; i < count; ++i) to[i] = table[from[i]];
}

/// Between uint8 and int8, whose zero points differ by 128.
EW_KERNEL void ew_flip_signs(const void* input, void* output, int32_t count) {
  const uint8_t* from = (const uint8_t*)input;
  uint8_t* to = (uint8_t*)output;
  int32_t i = 0;
  for (; i + 4 <= count; i += 4) ew_store_word(to + i, ew_load_word(from + i) ^ 0x80808080U);
  for (; i < count; ++i) to[i] = (uint8_t)(from[i] ^ 0x80);
}

/// From one quantisation to another, with a factor for each side of zero.
EW_KERNEL void ew_requantize(const ew_unary* unary, const ew_factor* below, const ew_factor* above, const void* input,
                             void* output) {
  for (int32_t i = 0; i < unary->count; ++i) {
    const int32_t x = ew_saturate((int64_t)ew_load(unary->input.type, input, i) - unary->input.zero_point, 32);
    const ew_factor* factor = x < 0 ? below : above;
    ew_store(unary->output.type, output, i,
             ew_from_steps(&unary->output, ew_apply(x, factor->multiplier, factor->shift)));
  }
}

/// From float32 to 8 or 16 bits. Ties go to even, or else away from zero.
EW_KERNEL void ew_quantize_floats(const ew_unary* unary, int to_even, const float* input, void* output) {
  const ew_format format = unary->output;
  const float low = (float)(format.min - format.zero_point), high = (float)(format.max - format.zero_point);
  for (int32_t i = 0, count = unary->count; i < count; ++i) {
    float x = ew_divide(input[i], format.scale);
    x = x >= low ? (x <= high ? x : high) : x < low ? low : 0;
    // Adding 1.5 * 2^23 leaves the rounded integer in the lowest bits.
    const float shifted = x + 12582912.0F;
    const int32_t steps =
        to_even ? (int32_t)ew_load_word(&shifted) - 0x4B400000 : (int32_t)(x + (x < 0 ? -0.49999997F : 0.49999997F));
    ew_store(format.type == EW_INT16 ? EW_INT16 : EW_INT8, output, i, steps + format.zero_point);
  }
}

/// Between 513 samples that span the range of int16.
EW_KERNEL void ew_interpolate_s16(const ew_unary* unary, const int16_t* samples, const int16_t* input,
                                  int16_t* output) {
  for (int32_t i = 0; i < unary->count; ++i) output[i] = ew_interpolate(samples, input[i]);
}

/// On real values. Without a function it only quantises.
EW_KERNEL void ew_map_real(const ew_unary* unary, float (*function)(float), int to_even, const void* input,
                           void* output) {
  if (unary->input.type == EW_FLOAT32 && unary->output.type == EW_FLOAT32) {
    for (int32_t i = 0, count = unary->count; i < count; ++i) ((float*)output)[i] = function(((const float*)input)[i]);
    return;
  }
  for (int32_t i = 0; i < unary->count; ++i) {
    const float x = ew_load_real(&unary->input, input, i);
    ew_store_real(&unary->output, output, i, function != NULL ? function(x) : x, to_even);
  }
}

/// Of stored values. Integers wrap, and floats are truncated and saturate, with NaN giving 0.
EW_KERNEL void ew_cast(int32_t from, int32_t to, const void* input, void* output, int32_t count) {
  if (from == EW_FLOAT32 && to != EW_FLOAT32) {
    const int is_unsigned = to == EW_UINT8 || to == EW_UINT32 || to == EW_UINT64;
    const int64_t largest = INT64_MAX >> ew_max(64 - 8 * ew_size_of(to) - is_unsigned, 0);
    const int64_t least = is_unsigned ? 0 : -largest - 1;
    for (int32_t i = 0; i < count; ++i) {
      const float x = ((const float*)input)[i];
      const int64_t whole = x >= (float)largest ? largest : x > (float)least ? (int64_t)x : x == x ? least : 0;
      ew_store_wide(to, output, i, to == EW_BOOL ? x != 0 : whole);
    }
  } else if (ew_size_of(from) == ew_size_of(to) && (from == to || (to != EW_BOOL && to != EW_FLOAT32))) {
    ew_move_down(output, input, count * ew_size_of(to));
  } else if (to == EW_FLOAT32) {
    for (int32_t i = 0; i < count; ++i) ((float*)output)[i] = (float)ew_load_wide(from, input, i);
  } else if (from == EW_INT32 && (to == EW_INT8 || to == EW_UINT8)) {
    for (int32_t i = 0; i < count; ++i) ((uint8_t*)output)[i] = (uint8_t)((const int32_t*)input)[i];
  } else if (from == EW_INT16 && to == EW_INT32) {
    for (int32_t i = 0; i < count; ++i) ((int32_t*)output)[i] = ((const int16_t*)input)[i];
  } else {
    for (int32_t i = 0; i < count; ++i) ew_store_wide(to, output, i, ew_load_wide(from, input, i));
  }
}

/// From any integers of up to 32 bits.
EW_KERNEL void ew_dequantize_values(const ew_unary* unary, const void* input, float* output) {
  const ew_format format = unary->input;
  for (int32_t i = 0, count = unary->count; i < count; ++i) {
    output[i] = (float)(ew_load(format.type, input, i) - format.zero_point) * format.scale;
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_UNARY_H_
