#include "backends/npu/caller_lock.h"

namespace edgewise::npu {
namespace {

int (*acquire_callers_lock)() = [] { return 0; };
void (*release_callers_lock)(int) = [](int) {};

}  // namespace

void CallerLock::install(int (*acquire)(), void (*release)(int)) {
  acquire_callers_lock = acquire;
  release_callers_lock = release;
}

CallerLock::CallerLock() : token_(acquire_callers_lock()) {}
CallerLock::~CallerLock() { release_callers_lock(token_); }

}  // namespace edgewise::npu
