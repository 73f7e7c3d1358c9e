// The inner loops for Helium, the vector extension of Cortex-M55 and M85. plain.h gives their contracts.
//
// VMLADAVA adds 16 products to an even register. DLSTP and LETP make a loop whose last turn is cut to the elements that
// are left; GCC does not form such loops from C. Loads and products alternate, so that the core can overlap them.
#ifndef EDGEWISE_MICRO_KERNELS_HELIUM_H_
#define EDGEWISE_MICRO_KERNELS_HELIUM_H_

#include "micro/kernels/linear.h"

// clang-format off

typedef struct {
  const int8_t* patches[EW_TILE];
  int32_t depth;
  int32_t skip;  ///< From the end of a filter's last vector to the next filter.
  const int32_t* bias_end;
  int32_t input_offset;
} ew_tile_job;

/// The vector in q0 times those at r1, r3, r5 and r7.
#define EW_FOUR_PRODUCTS(load, product, size) \
  load " q1, [r1], #" size "\n"               \
  product " r2, q0, q1\n"                     \
  load " q2, [r3], #" size "\n"               \
  product " r4, q0, q2\n"                     \
  load " q1, [r5], #" size "\n"               \
  product " r6, q0, q1\n"                     \
  load " q2, [r7], #" size "\n"               \
  product " r8, q0, q2\n"

#define EW_TILE_LOOP(before, within, after)            \
  "push {r4-r11, lr}\n"                                \
  "mov r12, r0\n"                                      \
  "mov r9, r1\n"                                       \
  "mov r10, r2\n"                                      \
  "mov r11, r3\n"                                      \
  "1: ldm r12, {r1, r3, r5, r7, lr}\n"                 \
  "ldr r2, [r10], #4\n"                                \
  "mov r4, r2\n"                                       \
  "mov r6, r2\n"                                       \
  "mov r8, r2\n"                                       \
  before                                               \
  "dlstp.8 lr, lr\n"                                   \
  "2: vldrb.8 q0, [r9], #16\n"                         \
  within                                               \
  EW_FOUR_PRODUCTS("vldrb.8", "vmladava.s8", "16")     \
  "letp lr, 2b\n"                                      \
  after                                                \
  "ldrd r1, r3, [r12, #20]\n"                          \
  "str r4, [r11, #128]\n"                              \
  "str r6, [r11, #256]\n"                              \
  "str r8, [r11, #384]\n"                              \
  "str r2, [r11], #4\n"                                \
  "add r9, r1\n"                                       \
  "cmp r10, r3\n"                                      \
  "bne 1b\n"                                           \
  "pop {r4-r11, pc}\n"

EW_ASSEMBLY void ew_tile_loop(EW_UNUSED const ew_tile_job* job, EW_UNUSED const int8_t* weights,
                              EW_UNUSED const int32_t* bias, EW_UNUSED int32_t* sums) {
  __asm__(EW_TILE_LOOP("", "", ""));
}

/// Also sums each filter, to apply the input's offset.
EW_ASSEMBLY void ew_offset_tile_loop(EW_UNUSED const ew_tile_job* job, EW_UNUSED const int8_t* weights,
                                     EW_UNUSED const int32_t* bias, EW_UNUSED int32_t* sums) {
  __asm__(EW_TILE_LOOP("mov r0, #0\n", "vaddva.s8 r0, q0\n",
                       "ldr r1, [r12, #28]\n"
                       "mla r2, r1, r0, r2\n"
                       "mla r4, r1, r0, r4\n"
                       "mla r6, r1, r0, r6\n"
                       "mla r8, r1, r0, r8\n"));
}

/// For filters of one vector, where the patches stay in registers.
EW_ASSEMBLY void ew_short_tile_loop(EW_UNUSED const ew_tile_job* job, EW_UNUSED const int8_t* weights,
                                    EW_UNUSED const int32_t* bias, EW_UNUSED int32_t* sums) {
  __asm__(
      "push {r4-r10, lr}\n"
      "vpush {d8-d9}\n"
      "ldm r0, {r4-r10}\n"
      "vctp.8 r8\n"
      "vpstttt\n"
      "vldrbt.8 q0, [r4]\n"
      "vldrbt.8 q1, [r5]\n"
      "vldrbt.8 q2, [r6]\n"
      "vldrbt.8 q3, [r7]\n"
      "add r9, r9, #16\n"
      "sub r10, r10, r2\n"
      "lsr lr, r10, #2\n"
      "1: vpst\n"
      "vldrbt.8 q4, [r1]\n"
      "ldr r0, [r2], #4\n"
      "mov r4, r0\n"
      "mov r6, r0\n"
      "mov r8, r0\n"
      "vmladava.s8 r4, q1, q4\n"
      "add r1, r9\n"
      "vmladava.s8 r6, q2, q4\n"
      "str r4, [r3, #128]\n"
      "vmladava.s8 r8, q3, q4\n"
      "str r6, [r3, #256]\n"
      "vmladava.s8 r0, q0, q4\n"
      "str r8, [r3, #384]\n"
      "str r0, [r3], #4\n"
      "le lr, 1b\n"
      "vpop {d8-d9}\n"
      "pop {r4-r10, pc}\n");
}

typedef struct {
  const void* input;
  const int8_t* weights;
  int32_t step;
  int32_t offset;
  int32_t depth;
} ew_rows_job;

#define EW_ROWS_LOOP(loop)            \
  "push {r4-r9, lr}\n"                \
  "mov r12, r1\n"                     \
  "ldm r0, {r0, r1, r2, r9, lr}\n"    \
  "adds r3, r1, r2\n"                 \
  "adds r5, r3, r2\n"                 \
  "adds r7, r5, r2\n"                 \
  "mov r8, #0\n"                     \
  "movs r2, #0\n"                     \
  "movs r4, #0\n"                     \
  "movs r6, #0\n"                     \
  loop                                \
  "letp lr, 1b\n"                     \
  "stm r12, {r2, r4, r6, r8}\n"       \
  "pop {r4-r9, pc}\n"

EW_ASSEMBLY void ew_rows_loop(EW_UNUSED const ew_rows_job* job, EW_UNUSED int32_t* sums) {
  __asm__(EW_ROWS_LOOP("dlstp.8 lr, lr\n"
                       "1: vldrb.8 q0, [r0], #16\n"
                       EW_FOUR_PRODUCTS("vldrb.8", "vmladava.s8", "16")));
}

typedef struct {
  const int8_t* input;
  int32_t step, depth;
  const int32_t* bias_end;
} ew_dense_job;

/// Sets a sum for each bias, 4 rows at a time.
EW_ASSEMBLY void ew_dense_loop(EW_UNUSED const ew_dense_job* job, EW_UNUSED const int8_t* weights,
                               EW_UNUSED const int32_t* bias, EW_UNUSED int32_t* sums) {
  __asm__(
      "push {r4-r11, lr}\n"
      "mov r12, r0\n"
      "mov r9, r1\n"
      "mov r10, r2\n"
      "mov r11, r3\n"
      "1: ldm r12, {r0, r7, lr}\n"
      "mov r1, r9\n"
      "adds r3, r1, r7\n"
      "adds r5, r3, r7\n"
      "add r9, r9, r7, lsl #2\n"
      "add r7, r5\n"
      "ldmia r10!, {r2, r4, r6, r8}\n"
      "dlstp.8 lr, lr\n"
      "2: vldrb.8 q0, [r0], #16\n"
      EW_FOUR_PRODUCTS("vldrb.8", "vmladava.s8", "16")
      "letp lr, 2b\n"
      "stmia r11!, {r2, r4, r6, r8}\n"
      "ldr r0, [r12, #12]\n"
      "cmp r10, r0\n"
      "bne 1b\n"
      "pop {r4-r11, pc}\n");
}

/// In 16-bit lanes, which have room for the offset.
EW_ASSEMBLY void ew_offset_rows_loop(EW_UNUSED const ew_rows_job* job, EW_UNUSED int32_t* sums) {
  __asm__(EW_ROWS_LOOP("dlstp.16 lr, lr\n"
                       "1: vldrb.s16 q0, [r0], #8\n"
                       "vadd.i16 q0, q0, r9\n"
                       EW_FOUR_PRODUCTS("vldrb.s16", "vmladava.s16", "8")));
}

EW_ASSEMBLY void ew_rows_loop_s16(EW_UNUSED const ew_rows_job* job, EW_UNUSED int32_t* sums) {
  __asm__(EW_ROWS_LOOP("dlstp.16 lr, lr\n"
                       "1: vldrh.16 q0, [r0], #16\n"
                       EW_FOUR_PRODUCTS("vldrb.s16", "vmladava.s16", "8")));
}

enum { EW_DEPTHWISE_LANES = 8 };

/// One tap of 8 channels, into the sums of the even ones and of the odd ones.
#define EW_DEPTHWISE_TAP(at, even, odd)   \
  "vldrb.s16 q4, [r4, #" at "]\n"         \
  "vadd.i16 q4, q4, r7\n"                 \
  "vldrb.s16 q5, [r5, #" at "]\n"         \
  "vmullb.s16 q6, q4, q5\n"               \
  "vadd.i32 " even ", " even ", q6\n"     \
  "vmullt.s16 q6, q4, q5\n"               \
  "vadd.i32 " odd ", " odd ", q6\n"

#define EW_OVER_TAPS(body)       \
  "mov r12, r8\n"                \
  "dls lr, r9\n"                 \
  "2: ldrd r4, r5, [r12], #8\n"  \
  "add r4, r0\n"                 \
  "add r5, r1\n"                 \
  body                           \
  "le lr, 2b\n"

#define EW_LOAD_BIAS(pair) "vld20.32 {" pair "}, [r2]\n vld21.32 {" pair "}, [r2]!\n"
#define EW_STORE_SUMS(pair) "vst20.32 {" pair "}, [r3]\n vst21.32 {" pair "}, [r3]!\n"

/// 16 channels at a time, and then 8.
EW_ASSEMBLY void ew_depthwise_sums(EW_UNUSED const ew_depthwise_job* job) {
  __asm__(
      "push {r4-r9, lr}\n"
      "vpush {d8-d13}\n"
      "ldm r0, {r0-r7}\n"
      "mov r8, r4\n"  // Loads that widen take only the low registers.
      "mov r9, r5\n"
      "subs r6, #16\n"
      "blt 3f\n"
      "1:" EW_LOAD_BIAS("q0, q1") EW_LOAD_BIAS("q2, q3")
      EW_OVER_TAPS(EW_DEPTHWISE_TAP("0", "q0", "q1") EW_DEPTHWISE_TAP("8", "q2", "q3"))
      EW_STORE_SUMS("q0, q1") EW_STORE_SUMS("q2, q3")
      "adds r0, #16\n"
      "adds r1, #16\n"
      "subs r6, #16\n"
      "bge 1b\n"
      "3: adds r6, #16\n"
      "beq 4f\n"
      EW_LOAD_BIAS("q0, q1")
      EW_OVER_TAPS(EW_DEPTHWISE_TAP("0", "q0", "q1"))
      EW_STORE_SUMS("q0, q1")
      "4: vpop {d8-d13}\n"
      "pop {r4-r9, pc}\n");
}

// clang-format on

EW_INLINE void ew_ready_patches(const ew_layer* layer, const int8_t** patches, int32_t depth, void* scratch) {
  (void)layer, (void)patches, (void)depth, (void)scratch;
}

EW_INLINE void ew_tile_sums(const ew_layer* layer, const int8_t* const* patches, int32_t depth, const int8_t* weights,
                            const int32_t* bias, ew_tile* tile) {
  const ew_tile_job job = {{patches[0], patches[1], patches[2], patches[3]},
                           depth,
                           layer->filter_step - ew_round_up(depth, 16),
                           bias + tile->channels,
                           layer->input_offset};
  if (layer->input_offset != 0) {
    ew_offset_tile_loop(&job, weights, bias, tile->sums);
  } else if (depth <= 16) {
    ew_short_tile_loop(&job, weights, bias, tile->sums);
  } else {
    ew_tile_loop(&job, weights, bias, tile->sums);
  }
}

EW_INLINE void ew_four_rows(const int8_t* input, int32_t offset, const int8_t* weights, int32_t step, int32_t depth,
                            int32_t* sums) {
  const ew_rows_job job = {input, weights, step, offset, depth};
  if (offset != 0) {
    ew_offset_rows_loop(&job, sums);
  } else {
    ew_rows_loop(&job, sums);
  }
}

EW_INLINE void ew_four_rows_s16(const int16_t* input, const int8_t* weights, int32_t step, int32_t depth,
                                int32_t* sums) {
  const ew_rows_job job = {input, weights, step, 0, depth};
  ew_rows_loop_s16(&job, sums);
}

#endif  // EDGEWISE_MICRO_KERNELS_HELIUM_H_
