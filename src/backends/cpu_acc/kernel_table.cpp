#include "backends/cpu_acc/kernel_table.h"

#include <vector>

#include "base/os/cpu_features.h"

namespace edgewise::cpu_acc {

// clang-format off
namespace portable { const KernelTable& kernels(); }
namespace avx2 { const KernelTable& kernels(); }
namespace avx512 { const KernelTable& kernels(); }
namespace neon { const KernelTable& kernels(); }
// These extend one of the above, and differ from it only in their matrix products.
namespace avx_vnni { void add_gemm(KernelTable& table); }
namespace neon_fp16 { void add_gemm(KernelTable& table); }
namespace neon_dot { void add_gemm(KernelTable& table); }
namespace neon_i8mm { void add_gemm(KernelTable& table); }
// clang-format on

namespace {

[[maybe_unused]] KernelTable extended(KernelTable table, const char* name, void (*add_gemm)(KernelTable&)) {
  table.name = name;
  add_gemm(table);
  return table;
}

std::vector<KernelTable> find_tables() {
  std::vector<KernelTable> tables;
  [[maybe_unused]] const CpuFeatures cpu = cpu_features();
#if defined(__x86_64__)
#if defined(EDGEWISE_EMULATE_ISAS)
  const bool emulated = cpu.avx2;
#else
  const bool emulated = false;
#endif
  if (cpu.avx512_vnni || emulated) tables.push_back(avx512::kernels());
  if (cpu.avx_vnni || emulated) tables.push_back(extended(avx2::kernels(), "avx_vnni", avx_vnni::add_gemm));
  if (cpu.avx2) tables.push_back(avx2::kernels());
#elif defined(__aarch64__)
  if (cpu.i8mm) tables.push_back(extended(neon::kernels(), "neon_i8mm", neon_i8mm::add_gemm));
  if (cpu.dot_product) tables.push_back(extended(neon::kernels(), "neon_dot", neon_dot::add_gemm));
#endif
#if defined(__aarch64__) || defined(__arm__)
  if (cpu.neon) tables.push_back(neon::kernels());
#endif
#if defined(__aarch64__)
  for (KernelTable& table : tables) {
    if (cpu.fp16) neon_fp16::add_gemm(table);
  }
#else
  tables.push_back(portable::kernels());
#endif
  return tables;
}

}  // namespace

std::span<const KernelTable> supported_kernels() {
  static const std::vector<KernelTable> tables = find_tables();
  return tables;
}

}  // namespace edgewise::cpu_acc
