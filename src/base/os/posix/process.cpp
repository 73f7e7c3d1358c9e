#include "base/os/process.h"

#include <atomic>
#include <ctime>

#include <pthread.h>

#include "base/os/fork.h"

namespace edgewise {
namespace {

std::atomic<uint32_t> forks_so_far = 0;
[[maybe_unused]] const int kCountingForks = pthread_atfork(nullptr, nullptr, [] { ++forks_so_far; });

}  // namespace

uint32_t fork_depth() { return forks_so_far.load(std::memory_order_relaxed); }

double cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace edgewise
