// A forked child has its parent's memory but only one of its threads. Whatever the others were changing stays half
// changed, and their locks are never released. These turn that into an error.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

namespace edgewise {

/// Differs between a process and each of its ancestors. Unlike `getpid`, it makes no system call.
uint32_t fork_depth();

/// Counts the threads that are working on something. It keeps none out, unless the process has forked meanwhile.
class ForkGuard {
 public:
  /// `refusal` is the error's text, and must outlive this.
  explicit ForkGuard(const char* refusal) : refusal_(refusal) {}

  /// Throws ErrorKind::Runtime if a thread of an ancestor entered and did not leave.
  void enter();
  void leave() { state_.fetch_sub(1, std::memory_order_acq_rel); }

  class Scope {
   public:
    explicit Scope(ForkGuard& guard) : guard_(guard) { guard.enter(); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { guard_.leave(); }

   private:
    ForkGuard& guard_;
  };

 private:
  const char* refusal_;
  std::atomic<uint64_t> state_ = 0;  ///< The count, below the fork depth of the threads that it counts.
};

/// A mutex that throws, as ForkGuard does, where it would wait for ever.
class ForkSafeMutex {
 public:
  explicit ForkSafeMutex(const char* refusal) : guard_(refusal) {}

  void lock();
  bool try_lock();
  void unlock();

 private:
  ForkGuard guard_;
  std::mutex mutex_;
};

inline constexpr const char* kSessionForkedInUse =
    "another thread was using this session when the process forked; make a new one in the child";

}  // namespace edgewise
