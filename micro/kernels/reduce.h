// Sums, means, products and extremes over any axes.
#ifndef EDGEWISE_MICRO_KERNELS_REDUCE_H_
#define EDGEWISE_MICRO_KERNELS_REDUCE_H_

#include "micro/kernels/common.h"

/// As ReduceKind on the host.
enum { EW_REDUCE_SUM, EW_REDUCE_MEAN, EW_REDUCE_PRODUCT, EW_REDUCE_MIN, EW_REDUCE_MAX };

/// The input is [outer, runs, middle, length, inner], of which `runs` and `length` are reduced.
typedef struct {
  int32_t outer, runs, middle, length, inner;
  ew_format input, output;
} ew_reduction;

/// Adds the next axis outwards, to a reduction that starts as all ones. False if there is no room.
EW_INLINE int ew_reduction_add(ew_reduction* reduction, int32_t length, int reduced) {
  int32_t* const parts[] = {&reduction->inner, &reduction->length, &reduction->middle, &reduction->runs,
                            &reduction->outer};
  int32_t part = 4;
  while (part > 0 && *parts[part] == 1) --part;
  if (length > 1 && part % 2 != (reduced != 0)) ++part;
  if (part > 4) return 0;
  *parts[part] *= length;
  return 1;
}

EW_INLINE int32_t ew_result_count(const ew_reduction* r) { return r->outer * r->middle * r->inner; }

/// Visits the elements `i` of one result.
#define EW_FOR_EACH_TERM(r, result)             \
  for (int32_t run = 0; run < (r)->runs; ++run) \
    for (int32_t i = ew_run_start(r, result, run), end = i + (r)->length * (r)->inner; i != end; i += (r)->inner)

EW_INLINE int32_t ew_run_start(const ew_reduction* r, int32_t result, int32_t run) {
  const int32_t row = result / r->inner;
  return ((row / r->middle * r->runs + run) * r->middle + row % r->middle) * r->length * r->inner + result % r->inner;
}

/// Of neighbouring values, of which there are at most 2^24.
EW_INLINE int32_t ew_total_s8(const int8_t* x, int32_t count) {
  int32_t total = 0;
#if defined(EW_HELIUM)
  for (; count >= 16; count -= 16, x += 16) total = vaddvaq_s8(total, vldrbq_s8(x));
#elif defined(EW_DSP)
  for (; count >= 4; count -= 4, x += 4, total -= 4 * 128) {
    __asm__("usada8 %0, %1, %2, %0" : "+r"(total) : "r"(ew_load_word(x) ^ 0x80808080U), "r"(0));
  }
#endif
  for (; count > 0; --count) total += *x++;
  return total;
}

/// Of 4 neighbouring columns, with `rows` values each that lie `step` apart.
EW_INLINE void ew_four_totals_s8(const int8_t* x, int32_t rows, int32_t step, int32_t* totals) {
#ifdef EW_HELIUM
  int32x4_t sums = vldrwq_s32(totals);
  for (; rows > 0; --rows, x += step) sums = vaddq_s32(sums, vldrbq_s32(x));
  vstrwq_s32(totals, sums);
#else
  int32_t s0 = totals[0], s1 = totals[1], s2 = totals[2], s3 = totals[3];
  for (; rows > 0; --rows, x += step) {
    s0 += x[0];
    s1 += x[1];
    s2 += x[2];
    s3 += x[3];
  }
  totals[0] = s0;
  totals[1] = s1;
  totals[2] = s2;
  totals[3] = s3;
#endif
}

/// Adds up each channel of an image of at most 2^24 pixels, which may come a few rows at a time.
EW_KERNEL void ew_sum_pixels_s8(int32_t channels, int is_first, const int8_t* input, int32_t count, int32_t* totals) {
  if (is_first) memset(totals, 0, 4 * (size_t)channels);
  int32_t c = 0;
  for (; c + 4 <= channels; c += 4) ew_four_totals_s8(input + c, count / channels, channels, totals + c);
  for (int32_t left = channels & 3; left > 0; --left, ++c) {
    for (int32_t i = c; i < count; i += channels) totals[c] += input[i];
  }
}

/// Ends an average pool over whole images, which rounds ties away from zero.
EW_KERNEL void ew_average_totals_s8(const ew_format* format, int32_t pixels, const int32_t* totals, int8_t* output,
                                    int32_t count) {
  for (int32_t c = 0; c < count; ++c) {
    const int32_t average = (totals[c] > 0 ? totals[c] + pixels / 2 : totals[c] - pixels / 2) / pixels;
    output[c] = (int8_t)ew_clamp(average, format->min, format->max);
  }
}

/// TFLite's sum or mean of quantised values, where the factor includes the division.
EW_KERNEL void ew_sum_quantized(const ew_reduction* r, const ew_factor* factor, const void* input, void* output) {
  const int64_t zero = (int64_t)r->runs * r->length * r->input.zero_point;
  const int is_quick = r->input.type == EW_INT8 && r->runs == 1 && r->length <= 1 << 24;
  int32_t four[4];
  for (int32_t result = 0, count = ew_result_count(r); result < count; ++result) {
    int64_t sum = 0;
    if (is_quick && r->inner == 1) {
      sum = ew_total_s8((const int8_t*)input + result * r->length, r->length);
    } else if (is_quick && r->inner % 4 == 0) {
      if (result % 4 == 0) {
        four[0] = four[1] = four[2] = four[3] = 0;
        ew_four_totals_s8((const int8_t*)input + ew_run_start(r, result, 0), r->length, r->inner, four);
      }
      sum = four[result % 4];
    } else {
      EW_FOR_EACH_TERM(r, result) sum += ew_load(r->input.type, input, i);
    }
    const int32_t steps = ew_apply(ew_saturate(sum - zero, 32), factor->multiplier, factor->shift);
    ew_store(r->output.type, output, result, ew_from_steps(&r->output, steps));
  }
}

/// On stored values other than uint64. Sums and products wrap, and means are truncated.
EW_KERNEL void ew_reduce_integer(const ew_reduction* r, int kind, const void* input, void* output) {
  for (int32_t result = 0, count = ew_result_count(r); result < count; ++result) {
    int64_t total = kind == EW_REDUCE_MIN ? INT64_MAX : kind == EW_REDUCE_MAX ? INT64_MIN : kind == EW_REDUCE_PRODUCT;
    EW_FOR_EACH_TERM(r, result) {
      const int64_t value = ew_load_wide(r->input.type, input, i);
      if (kind <= EW_REDUCE_MEAN) {
        total = (int64_t)((uint64_t)total + (uint64_t)value);
      } else if (kind == EW_REDUCE_PRODUCT) {
        total = (int64_t)((uint64_t)total * (uint64_t)value);
      } else if (kind == EW_REDUCE_MAX ? value > total : value < total) {
        total = value;
      }
    }
    ew_store_wide(r->output.type, output, result, kind == EW_REDUCE_MEAN ? total / (r->runs * r->length) : total);
  }
}

/// On real values. Sums and products are kept in double, as on the host.
EW_KERNEL void ew_reduce_real(const ew_reduction* r, int kind, const void* input, void* output) {
  for (int32_t result = 0, count = ew_result_count(r); result < count; ++result) {
    float extreme = ew_load_real(&r->input, input, ew_run_start(r, result, 0));
    double total = kind == EW_REDUCE_PRODUCT;
    EW_FOR_EACH_TERM(r, result) {
      const float value = ew_load_real(&r->input, input, i);
      if (kind <= EW_REDUCE_MEAN) {
        total += (double)value;
      } else if (kind == EW_REDUCE_PRODUCT) {
        total *= (double)value;
      } else if ((kind == EW_REDUCE_MAX ? value > extreme : value < extreme) || value != value) {
        extreme = value;
      }
    }
    if (kind == EW_REDUCE_MEAN) total /= r->runs * r->length;
    ew_store_real(&r->output, output, result, kind <= EW_REDUCE_PRODUCT ? (float)total : extreme, 1);
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_REDUCE_H_
