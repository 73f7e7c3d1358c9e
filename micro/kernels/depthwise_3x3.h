// Int8 depthwise convolution by 3 x 3, from bytes to bytes, with everything about a block of channels packed together.
#ifndef EDGEWISE_MICRO_KERNELS_DEPTHWISE_3X3_H_
#define EDGEWISE_MICRO_KERNELS_DEPTHWISE_3X3_H_

#include "micro/kernels/finish.h"

enum { EW_PACKED_CHANNELS = 16 };

/// No weight is -128, so two products fit 16 bits. Factors are fractions, and the input's zero point is in the bias.
typedef struct {
  int32_t bias[EW_PACKED_CHANNELS];
  int8_t weights[9][EW_PACKED_CHANNELS];
  int32_t multipliers[EW_PACKED_CHANNELS];
  int8_t shifts[EW_PACKED_CHANNELS];
} ew_depthwise_block;

/// Where a channel's bias and factor are. Helium's products leave every fourth channel in one vector.
EW_INLINE int32_t ew_packed_place(int32_t channel) { return (channel & 3) * 4 + (channel >> 2); }

/// One pixel. Assembly reads the fields in this order.
typedef struct {
  const ew_depthwise_block* blocks;
  const int8_t* taps[9];
  int8_t* output;
  int32_t zero_point;
  int32_t channels;  ///< A multiple of 4.
  int32_t min, max;
} ew_pixel_job;

typedef void ew_pixel_kernel(const ew_pixel_job* job);

#ifdef EW_HELIUM
// clang-format off
/// Leaves the 16-bit products of the even channels in q6, and those of the odd ones in q7.
#define EW_FIRST_TAP(tap)             \
  "vldrb.8 q4, [" tap "], #16\n"      \
  "vldrb.8 q5, [r0], #16\n"           \
  "vmullb.s8 q6, q4, q5\n"            \
  "vmullt.s8 q7, q4, q5\n"

#define EW_SECOND_TAP(tap)            \
  "vldrb.8 q4, [" tap "], #16\n"      \
  "vldrb.8 q5, [r0]\n"                \
  "vmullb.s8 q5, q4, q5\n"            \
  "vadd.i16 q6, q6, q5\n"             \
  "vldrb.8 q5, [r0], #16\n"           \
  "vmullt.s8 q5, q4, q5\n"            \
  "vadd.i16 q7, q7, q5\n"

/// A doubled upper product by 2^15, which r12 holds, is a lane's upper half.
#define EW_WIDEN_TAPS                 \
  "vqdmlah.s32 q2, q6, r12\n"         \
  "vmovlb.s16 q6, q6\n"               \
  "vadd.i32 q0, q0, q6\n"             \
  "vqdmlah.s32 q3, q7, r12\n"         \
  "vmovlb.s16 q7, q7\n"               \
  "vadd.i32 q1, q1, q7\n"

#define EW_TWO_TAPS(first, second) EW_FIRST_TAP(first) EW_SECOND_TAP(second) EW_WIDEN_TAPS
#define EW_MULTIPLY_SUMS(sums) "vldrw.32 q4, [r0], #16\n vqrdmulh.s32 " sums ", " sums ", q4\n"
#define EW_SHIFT_SUMS(sums) "vldrb.s32 q4, [r0], #4\n vrshl.s32 " sums ", " sums ", q4\n"
#define EW_MIND_SIGNS(sums) "vshr.s32 q4, " sums ", #31\n vadd.i32 " sums ", " sums ", q4\n"
#define EW_EACH_SUMS(step) step("q0") step("q1") step("q2") step("q3")

#define EW_PIXEL_LOOP(signs, clamp)                                                                 \
  "push {r0, r4-r11, lr}\n"                                                                         \
  "vpush {d8-d15}\n"                                                                                \
  "ldm r0, {r0-r12}\n"                                                                              \
  "dlstp.8 lr, r12\n"                                                                               \
  "1: mov r12, #0x8000\n"                                                                           \
  "vldrw.32 q0, [r0], #16\n vldrw.32 q1, [r0], #16\n vldrw.32 q2, [r0], #16\n vldrw.32 q3, [r0], #16\n" \
  EW_TWO_TAPS("r1", "r2") EW_TWO_TAPS("r3", "r4") EW_TWO_TAPS("r5", "r6") EW_TWO_TAPS("r7", "r8")   \
  EW_FIRST_TAP("r9") EW_WIDEN_TAPS                                                                  \
  EW_EACH_SUMS(EW_MULTIPLY_SUMS) signs EW_EACH_SUMS(EW_SHIFT_SUMS)                                  \
  "vqmovnb.s32 q0, q0\n vqmovnt.s32 q0, q2\n vqadd.s16 q0, q0, r11\n"                               \
  "vqmovnb.s32 q1, q1\n vqmovnt.s32 q1, q3\n vqadd.s16 q1, q1, r11\n"                               \
  "vqmovnb.s16 q0, q0\n vqmovnt.s16 q0, q1\n"                                                       \
  clamp                                                                                             \
  "vstrb.8 q0, [r10], #16\n"                                                                        \
  "letp lr, 1b\n"                                                                                   \
  "vpop {d8-d15}\n"                                                                                 \
  "pop {r0, r4-r11, pc}\n"

/// For EW_RANGE_RELU.
EW_ASSEMBLY void ew_depthwise_pixel_relu(EW_UNUSED const ew_pixel_job* job) { __asm__(EW_PIXEL_LOOP("", "")); }

EW_ASSEMBLY void ew_depthwise_pixel(EW_UNUSED const ew_pixel_job* job) {
  __asm__(EW_PIXEL_LOOP(EW_EACH_SUMS(EW_MIND_SIGNS),
                        "ldr r12, [sp, #64]\n ldr r12, [r12, #52]\n vdup.8 q4, r12\n vmax.s8 q0, q0, q4\n"
                        "ldr r12, [sp, #64]\n ldr r12, [r12, #56]\n vdup.8 q4, r12\n vmin.s8 q0, q0, q4\n"));
}
// clang-format on
#else
#ifdef EW_FEW_REGISTERS
/// Thumb-1 loads a signed byte only by an index, so the inputs and the weights share one.
EW_INLINE void ew_depthwise_channels(const ew_pixel_job* job, int range) {
  for (int32_t c = 0; c < job->channels; ++c) {
    const ew_depthwise_block* block = job->blocks + (c >> 4);
    const int8_t* w = (const int8_t*)block->weights - (c & ~15);
    int32_t sum = 0;
#define EW_TAP(tap)                \
  sum += job->taps[tap][c] * w[c]; \
  w += EW_PACKED_CHANNELS;         \
  EW_SETTLE(sum, w, c, job)
#define EW_ROW_OF_TAPS(first) \
  EW_TAP(first);              \
  EW_TAP((first) + 1);        \
  EW_TAP((first) + 2)
    EW_ROW_OF_TAPS(0);
    EW_ROW_OF_TAPS(3);
    EW_ROW_OF_TAPS(6);
    const int32_t place = ew_packed_place(c & 15);
    const ew_format format = {EW_INT8, job->zero_point, job->min, job->max, 0};
    job->output[c] = ew_finish_sum(ew_wrapping_add(sum, block->bias[place]),
                                   ew_fraction_of(block->multipliers[place], block->shifts[place]), &format, range);
  }
}
#else
EW_INLINE void ew_add_tap(const int8_t* x, const int8_t* w, uint32_t* sums) {
  sums[0] += (uint32_t)(x[0] * w[0]);
  sums[1] += (uint32_t)(x[1] * w[1]);
  sums[2] += (uint32_t)(x[2] * w[2]);
  sums[3] += (uint32_t)(x[3] * w[3]);
  EW_SETTLE(sums[0], sums[1], sums[2], sums[3]);
}

/// Four channels at a time.
EW_INLINE void ew_depthwise_channels(const ew_pixel_job* job, int range) {
  const ew_format format = {EW_INT8, job->zero_point, job->min, job->max, 0};
  for (int32_t c = 0; c < job->channels; c += 4) {
    const ew_depthwise_block* block = job->blocks + (c >> 4);
    const int8_t* w = (const int8_t*)block->weights + (c & 15);
    const int32_t place = (c & 15) >> 2;
    const int32_t* bias = block->bias + place;
    uint32_t sums[4] = {(uint32_t)bias[0], (uint32_t)bias[4], (uint32_t)bias[8], (uint32_t)bias[12]};
#define EW_TAP(tap) ew_add_tap(job->taps[tap] + c, w + (tap)*EW_PACKED_CHANNELS, sums)
    EW_TAP(0), EW_TAP(1), EW_TAP(2), EW_TAP(3), EW_TAP(4), EW_TAP(5), EW_TAP(6), EW_TAP(7), EW_TAP(8);
    const int32_t* multipliers = block->multipliers + place;
    const int8_t* shifts = block->shifts + place;
    int8_t* output = job->output + c;
#define EW_RESULT(i) \
  ew_finish_sum((int32_t)sums[i], ew_fraction_of(multipliers[4 * (i)], shifts[4 * (i)]), &format, range)
    output[0] = EW_RESULT(0);
    output[1] = EW_RESULT(1);
    output[2] = EW_RESULT(2);
    output[3] = EW_RESULT(3);
  }
}
#endif

EW_KERNEL void ew_depthwise_pixel_relu(const ew_pixel_job* job) { ew_depthwise_channels(job, EW_RANGE_RELU); }
EW_KERNEL void ew_depthwise_pixel(const ew_pixel_job* job) { ew_depthwise_channels(job, EW_RANGE_PART); }
#endif

/// `padding` is a pixel of the input's zero point. Pixels are written in order, so the output may overlap input that
/// neither this pixel nor a later one reads.
EW_KERNEL void ew_depthwise_3x3_s8(const ew_layer* layer, ew_pixel_kernel* kernel, const void* blocks,
                                   const int8_t* padding, const int8_t* input, int8_t* output) {
  const ew_axis y = layer->window.y, x = layer->window.x;
  const int32_t channels = layer->window.input_channels, across = x.dilation * channels;
  const ew_format* format = &layer->output;
  ew_pixel_job job = {
      (const ew_depthwise_block*)blocks, {NULL}, output, format->zero_point, channels, format->min, format->max};
  for (int32_t line = 0; line < layer->window.batch * y.output; ++line) {
    const int8_t* rows[3];
    for (int32_t i = 0; i < 3; ++i) {
      const int32_t row = line % y.output * y.stride - y.padding + i * y.dilation;
      rows[i] = row >= 0 && row < y.input ? input + (line / y.output * y.input + row) * x.input * channels : NULL;
    }
    const int8_t *top = rows[0], *middle = rows[1], *bottom = rows[2];
    const int32_t inner = top != NULL && bottom != NULL ? ew_max(x.input - 2 * x.dilation, 0) : 0;
    for (int32_t left = -x.padding, end = left + x.output * x.stride; left != end; left += x.stride) {
      const int8_t** taps = job.taps;
      if ((uint32_t)left < (uint32_t)inner) {
        const int32_t at = left * channels;
        taps[0] = top + at, taps[1] = top + at + across, taps[2] = top + at + 2 * across;
        taps[3] = middle + at, taps[4] = middle + at + across, taps[5] = middle + at + 2 * across;
        taps[6] = bottom + at, taps[7] = bottom + at + across, taps[8] = bottom + at + 2 * across;
      } else {
        for (int32_t column = left; taps != job.taps + 3; ++taps, column += x.dilation) {
          const int inside = (uint32_t)column < (uint32_t)x.input;
          taps[0] = inside && top != NULL ? top + column * channels : padding;
          taps[3] = inside && middle != NULL ? middle + column * channels : padding;
          taps[6] = inside && bottom != NULL ? bottom + column * channels : padding;
        }
      }
      kernel(&job);
      job.output += channels;
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_DEPTHWISE_3X3_H_
