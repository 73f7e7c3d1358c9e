// The thin layer that kernels are written over.
//
// A kernel file is compiled once per instruction set, with EDGEWISE_ISA naming it. All its code lives in the namespace
// of that name, so the linker cannot mix variants. Vectors are the compilers' own vector types, which give arithmetic,
// comparison and selection for free; a set's header adds only what they cannot say. portable.h documents that list.
#pragma once

#include "backends/cpu_acc/kernel_table.h"
#include EDGEWISE_ISA_HEADER

namespace edgewise::cpu_acc::EDGEWISE_ISA {

#if defined(__aarch64__)
inline constexpr bool kMayRunInOrder = true;
#else
inline constexpr bool kMayRunInOrder = false;  // On 32-bit Arm it may, but there are no registers to spare.
#endif

#if defined(EDGEWISE_MULTIPLIES_SUMS)
inline constexpr bool kMultipliesSums = true;
#else
inline constexpr bool kMultipliesSums = false;
#endif

// Each kernel file fills in its part of the table.
void add_gemm(KernelTable& table);
void add_block_product(KernelTable& table);
void add_block_conversions(KernelTable& table);
void add_attention(KernelTable& table);
void add_sparse_row(KernelTable& table);
void add_depthwise(KernelTable& table);
void add_half_depthwise(KernelTable& table);
void add_byte_depthwise(KernelTable& table);
void add_depthwise_3x3(KernelTable& table);
void add_resample(KernelTable& table);
void add_winograd(KernelTable& table);
void add_winograd_1d(KernelTable& table);
void add_float_elementwise(KernelTable& table);
void add_quantized_elementwise(KernelTable& table);
void add_index_elementwise(KernelTable& table);
void add_conversions(KernelTable& table);
void add_finish_sums(KernelTable& table);
void add_reductions(KernelTable& table);
void add_arg_extreme(KernelTable& table);
void add_integer_lstm(KernelTable& table);
void add_fourier(KernelTable& table);
void add_transpose(KernelTable& table);

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
