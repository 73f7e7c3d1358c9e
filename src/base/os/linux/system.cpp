#include "base/os/system.h"

#include <ctime>

#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#if defined(__aarch64__) || defined(__arm__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

#include "base/os/cpu_features.h"
#include "base/os/file.h"

namespace edgewise {

SystemDescription describe_system() {
  utsname names{};
  uname(&names);
  SystemDescription system{names.machine, std::string(names.sysname) + " " + names.release,
                           static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN))};
  if (const auto model = try_to_read("/proc/device-tree/model")) system.board = model->substr(0, model->find('\0'));
  return system;
}

#if defined(__aarch64__)
CpuFeatures arm_features() {
  const bool dot_product = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  return {.neon = true,
          .dot_product = dot_product,
          .i8mm = dot_product && (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0,
          .fp16 = (getauxval(AT_HWCAP) & HWCAP_ASIMDHP) != 0};
}
#elif defined(__arm__)
CpuFeatures arm_features() { return {.neon = (getauxval(AT_HWCAP) & HWCAP_NEON) != 0}; }
#endif

int64_t second_level_cache_bytes() {
#if defined(_SC_LEVEL2_CACHE_SIZE)
  static const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return bytes;
#else
  return 0;
#endif
}

std::chrono::milliseconds coarse_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::milliseconds(now.tv_nsec / 1'000'000);
}

void prefer_huge_pages(std::byte* start, size_t size) { madvise(start, size, MADV_HUGEPAGE); }

}  // namespace edgewise
