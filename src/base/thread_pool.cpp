#include "base/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <system_error>

#include "base/os/cores.h"
#include "base/os/process.h"

namespace edgewise {
namespace {

/// Long enough to bridge a serial step or the caller's own code between two runs; short enough to idle cheaply.
constexpr std::chrono::microseconds kSpinTime(300);
constexpr int kSpinsPerCheck = 64;

void relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__) || defined(__arm__)
  asm volatile("yield");
#endif
}

}  // namespace

int available_cores() {
  const size_t allowed = allowed_cores().size();
  return within_quota(allowed > 0 ? allowed : std::thread::hardware_concurrency(), cpu_quota());
}

ThreadPool::ThreadPool(int threads) : size_(threads), shares_(std::make_unique<Share[]>(threads)) {}

ThreadPool::~ThreadPool() {
  if (!workers_) return;
  if (process_id() != owner_process_) {  // A forked child has the handles but not the threads, and cannot join them.
    [[maybe_unused]] const auto* abandoned = workers_.release();
    return;
  }
  stopping_ = true;
  ++job_;
  job_.notify_all();
  for (std::thread& worker : *workers_) worker.join();
}

void ThreadPool::run(int64_t count, Task task) {
  if (size_ == 1 || count <= 1) {
    for (int64_t i = 0; i < count; ++i) task(i, 0);
    return;
  }
  if (!workers_) start_workers();
  for (int thread = 0; thread < size_; ++thread) {
    shares_[thread].next.store(count * thread / size_, std::memory_order_relaxed);
    shares_[thread].end = count * (thread + 1) / size_;
  }
  task_ = &task;
  helpers_.store(0, std::memory_order_release);
  ++job_;
  if (sleepers_ > 0) job_.notify_all();

  work(0);
  helpers_.fetch_or(kClosed, std::memory_order_relaxed);
  for (int spins = 1; helpers_.load(std::memory_order_acquire) != kClosed; ++spins) {
    relax();
    if (spins % (kSpinsPerCheck * kSpinsPerCheck) == 0) std::this_thread::yield();  // The helper may need this core.
  }
}

void ThreadPool::start_workers() {
  workers_ = std::make_unique<std::vector<std::thread>>();
  owner_process_ = process_id();
  try {
    for (int thread = 1; thread < size_; ++thread) workers_->emplace_back([this, thread] { serve(thread); });
  } catch (const std::system_error&) {
    // The threads that did start take over the missing ones' shares.
  }
}

void ThreadPool::serve(int thread) {
  for (uint32_t job = await_job(0); !stopping_; job = await_job(job)) {
    uint32_t helpers = helpers_.load(std::memory_order_relaxed);
    while (helpers < kClosed && !helpers_.compare_exchange_weak(helpers, helpers + 1, std::memory_order_acquire)) {
    }
    if (helpers >= kClosed) continue;
    work(thread);
    helpers_.fetch_sub(1, std::memory_order_release);
  }
}

uint32_t ThreadPool::await_job(uint32_t last) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int spin = 0; spin < kSpinsPerCheck; ++spin) {
      if (const uint32_t job = job_.load(std::memory_order_acquire); job != last) return job;
      relax();
    }
  } while (std::chrono::steady_clock::now() < deadline);
  ++sleepers_;
  job_.wait(last);
  --sleepers_;
  return job_;
}

void ThreadPool::work(int thread) {
  for (int offset = 0; offset < size_; ++offset) {
    Share& share = shares_[(thread + offset) % size_];
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      const int64_t task = share.next.fetch_add(1, std::memory_order_relaxed);
      if (task < share.end) (*task_)(task, thread);
    }
  }
}

}  // namespace edgewise
