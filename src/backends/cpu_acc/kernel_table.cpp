#include "backends/cpu_acc/kernel_table.h"

#include <vector>

namespace edgewise::cpu_acc {

// clang-format off
namespace portable { const KernelTable& kernels(); }
namespace avx2 { const KernelTable& kernels(); }
// clang-format on

std::span<const KernelTable* const> supported_kernels() {
  static const std::vector<const KernelTable*> tables = [] {
    std::vector<const KernelTable*> found;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) found.push_back(&avx2::kernels());
#endif
    found.push_back(&portable::kernels());
    return found;
  }();
  return tables;
}

}  // namespace edgewise::cpu_acc
