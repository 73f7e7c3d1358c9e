// Ending a run early. A run is checked between kernels, so one that has begun is always finished.
#pragma once

#include <atomic>
#include <chrono>
#include <optional>

#include "base/function_ref.h"

namespace edgewise {

/// While it lives, runs on this thread call `poll` about ten times a second. It may throw to end them.
class ScopedPoll {
 public:
  explicit ScopedPoll(FunctionRef<void()> poll);
  ScopedPoll(const ScopedPoll&) = delete;
  ScopedPoll& operator=(const ScopedPoll&) = delete;
  ~ScopedPoll();

  static void call_if_due();

 private:
  FunctionRef<void()> poll_;
  std::chrono::milliseconds due_;
  ScopedPoll* outer_;
};

/// A session's timeout, and its flag for cancelling.
class Watchdog {
 public:
  /// A timeout of 0 is none.
  explicit Watchdog(double timeout_seconds) : timeout_(timeout_seconds) {}

  /// Spans one run.
  class Watch {
   public:
    explicit Watch(Watchdog& watchdog);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

   private:
    Watchdog& watchdog_;
  };

  /// From any thread. It does nothing between runs.
  void cancel();
  /// Throws ErrorKind::Cancelled if the run must end.
  void check() const;

 private:
  enum class State { Idle, Running, Cancelled };

  std::chrono::duration<double> timeout_;
  std::optional<std::chrono::steady_clock::time_point> start_;  ///< Of a run that has a timeout.
  std::atomic<State> state_ = State::Idle;
};

}  // namespace edgewise
