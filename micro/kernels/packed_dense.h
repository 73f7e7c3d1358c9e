// Int8 dense layers on the DSP extension, with weights in the order in which they are read: for each 4 rows, a word of
// each row in turn. The depth is a multiple of 4, rows are padded to one, and the zero point is folded into the bias.
#ifndef EDGEWISE_MICRO_KERNELS_PACKED_DENSE_H_
#define EDGEWISE_MICRO_KERNELS_PACKED_DENSE_H_

#include "micro/kernels/finish.h"

EW_INLINE int32_t ew_packed_index(int32_t row, int32_t k, int32_t depth) {
  return (row & ~3) * depth + (k & ~3) * 4 + (row & 3) * 4 + (k & 3);
}

typedef struct {
  const int8_t* input;
  int32_t groups;  ///< Of 4 inputs.
  const int32_t* bias;
  const int32_t* bias_end;
  int32_t* sums;
} ew_packed_job;

#ifdef EW_DSP
// clang-format off
#define EW_PACKED_ROW(word, sum)          \
  "sxtb16 r2, " word "\n"                 \
  "sxtb16 " word ", " word ", ror #8\n"   \
  "smlad " sum ", r12, r2, " sum "\n"     \
  "smlad " sum ", lr, " word ", " sum "\n"

/// 4 inputs for 4 rows, in 20 instructions of 4 bytes.
#define EW_PACKED_STEP        \
  "ldr lr, [r0], #4\n"        \
  "ldmia r1!, {r8-r11}\n"     \
  "sxtb16 r12, lr\n"          \
  "sxtb16 lr, lr, ror #8\n"   \
  EW_PACKED_ROW("r8", "r4") EW_PACKED_ROW("r9", "r5") EW_PACKED_ROW("r10", "r6") EW_PACKED_ROW("r11", "r7")

/// The loop is unrolled 4 times, and entered at the step that leaves a whole number of turns.
EW_ASSEMBLY void ew_packed_sums(EW_UNUSED const ew_packed_job* job, EW_UNUSED const int8_t* weights) {
  __asm__(
      "push {r4-r11, lr}\n"
      "ldm r0, {r0, r3, r8-r10}\n"
      "negs r4, r3\n"
      "and r4, r4, #3\n"
      "movs r5, #80\n"
      "adr.w r11, 2f\n"
      "mla r11, r4, r5, r11\n"
      "orr r11, r11, #1\n"
      "push {r0, r3, r8-r11}\n"
      "1: ldmia r8!, {r4-r7}\n"
      "str r8, [sp, #8]\n"
      "bx r11\n"
      ".p2align 2\n"
      "2:" EW_PACKED_STEP EW_PACKED_STEP EW_PACKED_STEP EW_PACKED_STEP
      "subs r3, #4\n"
      "bgt 2b\n"
      "ldm sp, {r0, r3, r8-r11}\n"
      "str r5, [r10, #16]\n"
      "str r6, [r10, #32]\n"
      "str r7, [r10, #48]\n"
      "str r4, [r10], #64\n"
      "str r10, [sp, #16]\n"
      "cmp r8, r9\n"
      "blo 1b\n"
      "add sp, #24\n"
      "pop {r4-r11, pc}\n");
}
// clang-format on
#else
EW_KERNEL void ew_packed_sums(const ew_packed_job* job, const int8_t* weights) {
  const int32_t depth = 4 * job->groups;
  for (int32_t row = 0; job->bias + row != job->bias_end; ++row) {
    int32_t sum = job->bias[row];
    for (int32_t k = 0; k < depth; ++k)
      sum = ew_wrapping_add(sum, job->input[k] * weights[ew_packed_index(row, k, depth)]);
    job->sums[EW_SUM(0, row)] = sum;
  }
}
#endif

EW_KERNEL void ew_packed_dense_s8(const ew_linear* linear, const int8_t* input, int8_t* output) {
  const ew_window* window = &linear->layer->window;
  const int32_t depth = ew_patch_size(window), channels = window->output_channels;
  ew_tile tile;
  tile.pixels = 1;
  for (int32_t row = 0; row < window->batch; ++row, input += depth, output += channels) {
    for (int32_t c = 0; c < channels; c += EW_BLOCK) {
      tile.first_channel = c;
      tile.channels = ew_min(channels - c, EW_BLOCK);
      const int32_t* bias = (const int32_t*)linear->bias + c;
      const ew_packed_job job = {input, depth / 4, bias, bias + tile.channels, tile.sums};
      ew_packed_sums(&job, (const int8_t*)linear->weights + c * depth);
      linear->finish(linear, &tile, output + c);
    }
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_PACKED_DENSE_H_
