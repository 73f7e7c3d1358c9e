// The processor's cores: what they are, and which of them this process uses.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/os/cpu_quota.h"

namespace edgewise {

/// Such as "AMD EPYC 7763" or "Cortex-A55 + Cortex-A76", from the text of /proc/cpuinfo. Blank if it does not say.
std::string processor_name(std::string_view cpuinfo);
std::string processor_name();

/// The numbers of those that the calling thread may run on.
std::vector<int> allowed_cores();

/// Groups cores of about the same speed, the fastest first. There is one group if the system does not say.
std::vector<std::vector<int>> core_clusters(const std::vector<int>& cores,
                                            const std::string& sysfs = "/sys/devices/system/cpu");

/// Those that are worth a thread of one run: one per physical core, since siblings share its multipliers, and no little
/// core beside big ones, since each layer waits for its slowest thread.
std::vector<int> worthwhile_cores(const std::vector<int>& cores, const std::string& sysfs = "/sys/devices/system/cpu");

/// At least 1. It rounds down, since threads that overdraw a quota are all stopped until its next period.
int within_quota(size_t threads, std::optional<double> quota);

/// What a thread count of 0 stands for: the worthwhile cores among those allowed, within the CPU quota.
int default_thread_count();

/// While it lives, the calling thread and the threads that it starts run only on these cores.
class CorePinning {
 public:
  /// Throws InvalidArgument if the process may not use one of them.
  explicit CorePinning(const std::vector<int>& cores);
  CorePinning(const CorePinning&) = delete;
  CorePinning& operator=(const CorePinning&) = delete;
  ~CorePinning();

 private:
  std::vector<int> before_;
};

/// "0-3,6"
std::string core_list(const std::vector<int>& cores);

}  // namespace edgewise
