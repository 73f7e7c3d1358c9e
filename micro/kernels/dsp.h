// The inner loops for the DSP extension of Cortex-M4, M7 and M33. plain.h gives their contracts.
//
// SXTB16 widens the even bytes of a word, or after a rotation the odd ones, and SMLAD adds two products of halves. The
// loops need all 14 registers, which only whole functions of assembly can count on.
#ifndef EDGEWISE_MICRO_KERNELS_DSP_H_
#define EDGEWISE_MICRO_KERNELS_DSP_H_

#include "micro/kernels/linear.h"

// clang-format off

/// Widens `groups` words of each of 4 patches, into the 4 even pairs of each group and then the 4 odd pairs.
EW_ASSEMBLY void ew_widen_patches(EW_UNUSED const int8_t* const* patches, EW_UNUSED int16_t* wide,
                                  EW_UNUSED int32_t groups, EW_UNUSED uint32_t offsets) {
  __asm__(
      "push {r4-r11, lr}\n"
      "add r2, r1, r2, lsl #5\n"
      "ldm r0, {r0, r10, r11, r12}\n"
      "1: ldr r4, [r0], #4\n"
      "ldr r5, [r10], #4\n"
      "ldr r6, [r11], #4\n"
      "ldr r7, [r12], #4\n"
      "sxtab16 r8, r3, r4, ror #8\n"
      "sxtab16 r9, r3, r5, ror #8\n"
      "sxtab16 lr, r3, r6, ror #8\n"
      "sxtab16 r4, r3, r4\n"
      "sxtab16 r5, r3, r5\n"
      "sxtab16 r6, r3, r6\n"
      "stmia r1!, {r4, r5, r6}\n"
      "sxtab16 r4, r3, r7, ror #8\n"
      "sxtab16 r7, r3, r7\n"
      "stmia r1!, {r7, r8, r9, lr}\n"
      "str r4, [r1], #4\n"
      "cmp r1, r2\n"
      "bne 1b\n"
      "pop {r4-r11, pc}\n");
}

typedef struct {
  const int8_t* wide;
  int32_t groups;       ///< Of 4 weights in a filter; at least 1.
  int32_t skip;         ///< From the end of a filter's groups to the next filter.
  const int32_t* bias_end;
  int32_t* sums;
} ew_tile_job;

#define EW_FOUR_PIXELS(weights)     \
  "ldmia r0!, {r8-r11}\n"           \
  "smlad r4, r8, " weights ", r4\n" \
  "smlad r5, r9, " weights ", r5\n" \
  "smlad r6, r10, " weights ", r6\n" \
  "smlad r7, r11, " weights ", r7\n"

/// 4 weights for 4 pixels, in 13 instructions of 4 bytes.
#define EW_TILE_STEP          \
  "ldr r12, [r1], #4\n"       \
  "sxtb16 lr, r12\n"          \
  EW_FOUR_PIXELS("lr")        \
  "sxtb16 lr, r12, ror #8\n"  \
  EW_FOUR_PIXELS("lr")

/// The loop is unrolled 4 times, and entered at the step that leaves a whole number of turns.
EW_ASSEMBLY void ew_tile_loop(EW_UNUSED const ew_tile_job* job, EW_UNUSED const int8_t* weights,
                              EW_UNUSED const int32_t* bias) {
  __asm__(
      "push {r4-r11, lr}\n"
      "ldm r0, {r0, r3, r9, r10, r11}\n"
      "negs r4, r3\n"
      "and r4, r4, #3\n"
      "movs r5, #52\n"
      "adr.w r8, 2f\n"
      "mla r8, r4, r5, r8\n"
      "orr r8, r8, #1\n"
      "sub r11, r11, r2, lsl #2\n"  // The sums move 4 times as fast as the bias, so one pointer serves both.
      "sub r11, r11, #16\n"
      "push {r0, r3, r8-r11}\n"
      "1: ldr r4, [r2], #4\n"
      "mov r5, r4\n"
      "mov r6, r4\n"
      "mov r7, r4\n"
      "bx r8\n"
      ".p2align 2\n"
      "2:" EW_TILE_STEP EW_TILE_STEP EW_TILE_STEP EW_TILE_STEP
      "subs r3, #4\n"
      "bgt 2b\n"
      "ldm sp, {r0, r3, r8-r11}\n"
      "add r11, r11, r2, lsl #2\n"
      "stm r11, {r4-r7}\n"
      "add r1, r9\n"
      "cmp r2, r10\n"
      "bne 1b\n"
      "add sp, #24\n"
      "pop {r4-r11, pc}\n");
}

typedef struct {
  const void* input;
  const int8_t* weights;
  int32_t step;
  uint32_t offsets;
  int32_t groups;  ///< At least 1.
} ew_rows_job;

#define EW_ROW(address, sum)         \
  "ldr r10, " address "\n"           \
  "sxtb16 r11, r10\n"                \
  "sxtb16 r10, r10, ror #8\n"        \
  "smlad " sum ", r8, r11, " sum "\n" \
  "smlad " sum ", r9, r10, " sum "\n"

#define EW_FOUR_ROWS                \
  EW_ROW("[r1, r2]", "r5")          \
  EW_ROW("[r1, r2, lsl #1]", "r6")  \
  EW_ROW("[r1, lr]", "r7")          \
  EW_ROW("[r1], #4", "r4")

/// `load` leaves the even ones of 4 inputs in r8, and the odd ones in r9.
#define EW_ROWS_LOOP(load)      \
  "push {r1, r4-r11, lr}\n"     \
  "ldm r0, {r0-r3, r12}\n"      \
  "add lr, r2, r2, lsl #1\n"    \
  "movs r4, #0\n"               \
  "movs r5, #0\n"               \
  "movs r6, #0\n"               \
  "movs r7, #0\n"               \
  "tst r12, #1\n"               \
  "bne 2f\n"                    \
  "1:" load EW_FOUR_ROWS        \
  "2:" load EW_FOUR_ROWS        \
  "subs r12, r12, #2\n"         \
  "bgt 1b\n"                    \
  "pop {r1}\n"                  \
  "stm r1, {r4-r7}\n"           \
  "pop {r4-r11, pc}\n"

EW_ASSEMBLY void ew_rows_loop(EW_UNUSED const ew_rows_job* job, EW_UNUSED int32_t* sums) {
  __asm__(EW_ROWS_LOOP("ldr r9, [r0], #4\n"
                       "sxtab16 r8, r3, r9\n"
                       "sxtab16 r9, r3, r9, ror #8\n"));
}

EW_ASSEMBLY void ew_rows_loop_s16(EW_UNUSED const ew_rows_job* job, EW_UNUSED int32_t* sums) {
  __asm__(EW_ROWS_LOOP("ldr r9, [r0, #4]\n"
                       "ldr r10, [r0], #8\n"
                       "pkhbt r8, r10, r9, lsl #16\n"
                       "pkhtb r9, r9, r10, asr #16\n"));
}

enum { EW_DEPTHWISE_LANES = 4 };

/// One tap of 4 channels, in 11 instructions of 4 bytes.
#define EW_DEPTHWISE_TAP               \
  "ldrd r8, r9, [r12], #8\n"           \
  "ldr r8, [r0, r8]\n"                 \
  "ldr r9, [r1, r9]\n"                 \
  "sxtab16 r10, r3, r8\n"              \
  "sxtb16 r11, r9\n"                   \
  "smlabb r4, r10, r11, r4\n"          \
  "smlatt r6, r10, r11, r6\n"          \
  "sxtab16 r10, r3, r8, ror #8\n"      \
  "sxtb16 r11, r9, ror #8\n"           \
  "smlabb r5, r10, r11, r5\n"          \
  "smlatt r7, r10, r11, r7\n"

/// Unrolled 9 times, so that a 3x3 window is one turn, and entered as ew_tile_loop is.
EW_ASSEMBLY void ew_depthwise_sums(EW_UNUSED const ew_depthwise_job* job) {
  __asm__(
      "push {r4-r11, lr}\n"
      "ldrd r10, r3, [r0, #24]\n"
      "ldm r0, {r0-r2, r9, r12, lr}\n"
      "pkhbt r3, r3, r3, lsl #16\n"
      "add r10, r2, r10, lsl #2\n"  // The end of the bias.
      "mov r4, lr\n"
      "3: subs r4, #9\n"
      "bgt 3b\n"
      "movs r5, #44\n"
      "adr.w r8, 2f\n"
      "mls r8, r4, r5, r8\n"
      "orr r8, r8, #1\n"
      "sub r9, r9, r2, lsl #2\n"
      "push {r8-r10, r12, lr}\n"
      "1: ldmia r2!, {r4-r7}\n"
      "bx r8\n"
      ".p2align 2\n"
      "2:" EW_DEPTHWISE_TAP EW_DEPTHWISE_TAP EW_DEPTHWISE_TAP EW_DEPTHWISE_TAP EW_DEPTHWISE_TAP
           EW_DEPTHWISE_TAP EW_DEPTHWISE_TAP EW_DEPTHWISE_TAP EW_DEPTHWISE_TAP
      "subs lr, lr, #9\n"
      "bgt 2b\n"
      "ldm sp, {r8-r10, r12, lr}\n"
      "add r9, r9, r2, lsl #2\n"
      "str r4, [r9, #-64]\n"
      "str r5, [r9, #-48]\n"
      "str r6, [r9, #-32]\n"
      "str r7, [r9, #-16]\n"
      "adds r0, #4\n"
      "adds r1, #4\n"
      "cmp r2, r10\n"
      "bne 1b\n"
      "add sp, #20\n"
      "pop {r4-r11, pc}\n");
}

// clang-format on

EW_INLINE uint32_t ew_both_halves(int32_t value) { return ((uint32_t)value & 0xffff) * 0x10001U; }

EW_INLINE void ew_ready_patches(const ew_layer* layer, const int8_t** patches, int32_t depth, void* scratch) {
  int16_t* wide = (int16_t*)scratch;
  const int32_t whole = depth & ~3;
  if (whole > 0) ew_widen_patches(patches, wide, whole / 4, ew_both_halves(layer->input_offset));
  if (whole < depth) {
    // Zeros fill the last group, since its weights run into the next filter.
    int16_t* last = wide + 4 * whole;
    for (int32_t pixel = 0; pixel < EW_TILE; ++pixel, last += 2) {
      const int8_t* x = patches[pixel] + whole;
      last[0] = (int16_t)(x[0] + layer->input_offset);
      last[8] = (int16_t)(depth - whole > 1 ? x[1] + layer->input_offset : 0);
      last[1] = (int16_t)(depth - whole > 2 ? x[2] + layer->input_offset : 0);
      last[9] = 0;
    }
  }
  patches[0] = (const int8_t*)scratch;
}

EW_INLINE void ew_tile_sums(const ew_layer* layer, const int8_t* const* patches, int32_t depth, const int8_t* weights,
                            const int32_t* bias, ew_tile* tile) {
  const int32_t padded = ew_round_up(depth, 4);
  const ew_tile_job job = {patches[0], padded >> 2, layer->filter_step - padded, bias + tile->channels, tile->sums};
  ew_tile_loop(&job, weights, bias);
}

EW_INLINE void ew_four_rows(const int8_t* input, int32_t offset, const int8_t* weights, int32_t step, int32_t depth,
                            int32_t* sums) {
  const ew_rows_job job = {input, weights, step, ew_both_halves(offset), depth >> 2};
  if (job.groups > 0) {
    ew_rows_loop(&job, sums);
  } else {
    sums[0] = sums[1] = sums[2] = sums[3] = 0;
  }
  for (int32_t k = depth & ~3; k < depth; ++k) {
    for (int32_t row = 0; row < 4; ++row) {
      sums[row] = ew_wrapping_add(sums[row], (input[k] + offset) * weights[row * step + k]);
    }
  }
}

EW_INLINE void ew_four_rows_s16(const int16_t* input, const int8_t* weights, int32_t step, int32_t depth,
                                int32_t* sums) {
  const ew_rows_job job = {input, weights, step, 0, depth >> 2};
  if (job.groups > 0) {
    ew_rows_loop_s16(&job, sums);
  } else {
    sums[0] = sums[1] = sums[2] = sums[3] = 0;
  }
  for (int32_t k = depth & ~3; k < depth; ++k) {
    for (int32_t row = 0; row < 4; ++row) sums[row] += input[k] * weights[row * step + k];
  }
}

#endif  // EDGEWISE_MICRO_KERNELS_DSP_H_
