#include "runtime/watchdog.h"

#include <utility>

#include "base/error.h"
#include "base/os/system.h"

namespace edgewise {
namespace {

constexpr std::chrono::milliseconds kPollInterval(100);

thread_local ScopedPoll* innermost_poll = nullptr;

}  // namespace

ScopedPoll::ScopedPoll(FunctionRef<void()> poll)
    : poll_(poll), due_(coarse_time() + kPollInterval), outer_(std::exchange(innermost_poll, this)) {}

ScopedPoll::~ScopedPoll() { innermost_poll = outer_; }

void ScopedPoll::call_if_due() {
  ScopedPoll* const scope = innermost_poll;
  if (scope == nullptr || coarse_time() < scope->due_) return;
  scope->poll_();
  scope->due_ = coarse_time() + kPollInterval;
}

Watchdog::Watch::Watch(Watchdog& watchdog) : watchdog_(watchdog) {
  if (watchdog.timeout_.count() > 0) watchdog.start_ = std::chrono::steady_clock::now();
  watchdog.state_.store(State::Running, std::memory_order_relaxed);
}

Watchdog::Watch::~Watch() {
  watchdog_.state_.store(State::Idle, std::memory_order_relaxed);
  watchdog_.start_.reset();
}

void Watchdog::cancel() {
  State running = State::Running;
  state_.compare_exchange_strong(running, State::Cancelled, std::memory_order_relaxed);
}

void Watchdog::check() const {
  if (state_.load(std::memory_order_relaxed) == State::Cancelled) fail(ErrorKind::Cancelled, "the run was cancelled");
  if (start_ && std::chrono::steady_clock::now() - *start_ > timeout_) {
    fail(ErrorKind::Cancelled, "the run passed its timeout of {} s", timeout_.count());
  }
  ScopedPoll::call_if_due();
}

}  // namespace edgewise
