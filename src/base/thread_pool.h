#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <thread>
#include <vector>

#include "base/function_ref.h"

namespace edgewise {

inline constexpr int kMaxThreads = 256;

/// The number of cores that this process may run on.
int available_cores();

/// Workers that start on first use, spin briefly between jobs, and then sleep.
///
/// Each thread begins with the same share of every job, so rows tend to stay in one core's cache from layer to layer,
/// and then helps with what the others have left. The caller never waits for a worker that has not begun, so a sleeping
/// or descheduled worker costs little, and a forked child, which has none, still gets its answers.
class ThreadPool {
 public:
  /// Called with a task's number and the number of the thread that runs it. Must not throw.
  using Task = FunctionRef<void(int64_t task, int thread)>;

  /// `threads` counts the caller.
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int size() const { return size_; }
  /// Runs tasks 0 to `count` - 1, and returns when all are done. One caller at a time.
  void run(int64_t count, Task task);

 private:
  struct alignas(64) Share {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };

  void start_workers();
  void serve(int thread);
  uint32_t await_job(uint32_t last);
  void work(int thread);

  static constexpr uint32_t kClosed = 1U << 31;

  const int size_;
  std::unique_ptr<Share[]> shares_;
  std::unique_ptr<std::vector<std::thread>> workers_;
  int owner_process_ = 0;
  alignas(64) std::atomic<uint32_t> job_ = 0;
  std::atomic<uint32_t> helpers_ = kClosed;  ///< Workers inside the job, with kClosed once no more may join.
  const Task* task_ = nullptr;
  alignas(64) std::atomic<int> sleepers_ = 0;
  std::atomic<bool> stopping_ = false;
};

}  // namespace edgewise
