#include "backends/cpu_acc/gemm_kernel.h"

#include "base/error.h"
#include "graph/types.h"

namespace edgewise::cpu_acc {

void GemmKernels::add(const GemmKernel& kernel) {
  const GemmKernel* replaced = find(kernel.a_type, kernel.b_type);
  if (replaced == nullptr && count_ == std::size(kernels_)) fail(ErrorKind::Runtime, "too many matrix kernels");
  kernels_[replaced != nullptr ? static_cast<size_t>(replaced - kernels_) : count_++] = kernel;
}

const GemmKernel* GemmKernels::find(DataType a_type, DataType b_type) const {
  for (const GemmKernel& kernel : std::span(kernels_, count_)) {
    const bool takes_inputs = kernel.a_type == a_type || (is_8_bit(kernel.a_type) && is_8_bit(a_type));
    if (takes_inputs && kernel.b_type == b_type) return &kernel;
  }
  return nullptr;
}

}  // namespace edgewise::cpu_acc
