#include "base/os/cores.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/os/cpu_features.h"
#include "base/os/macos/sysctl.h"
#include "base/os/pipeline.h"

namespace edgewise {

std::string processor_name() { return sysctl_text("machdep.cpu.brand_string"); }

std::vector<int> allowed_cores() {
  std::vector<int> cores(sysctl_number("hw.logicalcpu"));
  std::iota(cores.begin(), cores.end(), 0);
  return cores;
}

void set_allowed_cores(const std::vector<int>& /*cores*/) {}

// The system gives only a count and a name for each level, the fastest first. Its slowest cores have the lowest
// numbers.
CoreRating rate_core(int core) {
  constexpr double kEfficient = 0.35, kEachLevel = 0.15;
  const int64_t threads_per_core =
      std::max<int64_t>(1, sysctl_number("hw.logicalcpu") / sysctl_number("hw.physicalcpu"));
  CoreRating rating{.physical = static_cast<int>(core / threads_per_core)};
  int64_t end = 0;
  for (int64_t level = sysctl_number("hw.nperflevels") - 1; level >= 0 && core >= end; --level) {
    end += sysctl_number(fmt::format("hw.perflevel{}.logicalcpu", level));
    const bool is_efficient = sysctl_text(fmt::format("hw.perflevel{}.name", level)) == "Efficiency";
    rating.speed = is_efficient ? kEfficient : 1 - kEachLevel * static_cast<double>(level);
  }
  return rating;
}

std::optional<double> cpu_quota() { return std::nullopt; }

Pipeline current_pipeline() { return Pipeline::OutOfOrder; }

CpuFeatures arm_features() {
  const bool dot_product = sysctl_number("hw.optional.arm.FEAT_DotProd") != 0;
  return {.neon = true,
          .dot_product = dot_product,
          .i8mm = dot_product && sysctl_number("hw.optional.arm.FEAT_I8MM") != 0,
          .fp16 = sysctl_number("hw.optional.arm.FEAT_FP16") != 0};
}

int64_t second_level_cache_bytes() {
  static const int64_t bytes =
      sysctl_number("hw.perflevel0.l2cachesize") / std::max<int64_t>(1, sysctl_number("hw.perflevel0.cpusperl2"));
  return bytes;
}

}  // namespace edgewise
