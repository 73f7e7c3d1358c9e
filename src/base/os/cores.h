// The processor's cores: what they are, and which of them this process uses.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace edgewise {

// Each system implements these.

/// Such as "AMD EPYC 7763" or "Cortex-A55 + Cortex-A76". Blank if the system does not say.
std::string processor_name();

/// The numbers of those that the calling thread may run on.
std::vector<int> allowed_cores();
/// For the calling thread and those that it starts. It does nothing unless `kConventions.pins_threads`.
void set_allowed_cores(const std::vector<int>& cores);

struct CoreRating {
  double speed = 0;  ///< Only the ratio of two means anything. 0 if the system does not say.
  int physical = 0;  ///< The same for the threads of one physical core.
};
CoreRating rate_core(int core);

/// The share of the processor that a container allows, in cores. Nothing if there is no limit.
std::optional<double> cpu_quota();

// These are the same everywhere.

using CoreRater = std::function<CoreRating(int core)>;

/// Groups cores of about the same speed, the fastest first. There is one group if the system does not say.
std::vector<std::vector<int>> core_clusters(const std::vector<int>& cores, const CoreRater& rate = rate_core);

/// Those that are worth a thread of one run: one per physical core, since siblings share its multipliers, and no little
/// core beside big ones, since each layer waits for its slowest thread.
std::vector<int> worthwhile_cores(const std::vector<int>& cores, const CoreRater& rate = rate_core);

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
