#include "base/os/fork.h"

#include "base/error.h"

namespace edgewise {

void ForkGuard::enter() {
  const uint64_t depth = fork_depth();
  uint64_t state = state_.load(std::memory_order_relaxed);
  uint32_t count = 0;
  do {
    count = static_cast<uint32_t>(state);
    if (count > 0 && state >> 32 != depth) fail(ErrorKind::Runtime, "{}", refusal_);
  } while (!state_.compare_exchange_weak(state, depth << 32 | (count + 1), std::memory_order_acq_rel));
}

void ForkSafeMutex::lock() {
  guard_.enter();
  mutex_.lock();
}

bool ForkSafeMutex::try_lock() {
  guard_.enter();
  if (mutex_.try_lock()) return true;
  guard_.leave();
  return false;
}

void ForkSafeMutex::unlock() {
  mutex_.unlock();
  guard_.leave();
}

}  // namespace edgewise
