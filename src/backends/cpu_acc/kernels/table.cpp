#include "backends/cpu_acc/simd/simd.h"

#define EDGEWISE_QUOTE(name) #name
#define EDGEWISE_NAME_OF(macro) EDGEWISE_QUOTE(macro)

namespace edgewise::cpu_acc::EDGEWISE_ISA {

const KernelTable& kernels() {
  static const KernelTable filled = [] {
    KernelTable table{EDGEWISE_NAME_OF(EDGEWISE_ISA), kLanes};
    add_gemm(table);
    add_block_conversions(table);
    add_attention(table);
    add_sparse_row(table);
    add_depthwise(table);
    add_resample(table);
    add_winograd(table);
    add_winograd_1d(table);
    add_float_elementwise(table);
    add_quantized_elementwise(table);
    add_index_elementwise(table);
    add_conversions(table);
    add_finish_sums(table);
    add_reductions(table);
    add_arg_extreme(table);
    add_integer_lstm(table);
    add_fourier(table);
    add_transpose(table);
    return table;
  }();
  return filled;
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
