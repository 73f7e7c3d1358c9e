// Living with the global interpreter lock.
#pragma once

#include <mutex>

#include <nanobind/nanobind.h>

#include "base/os/fork.h"
#include "base/os/process.h"
#include "runtime/watchdog.h"

namespace edgewise::python {

/// Raises what a signal's handler raises, such as KeyboardInterrupt. Only the main thread runs handlers.
inline void check_signals() {
  if (!is_main_thread()) return;
  const nanobind::gil_scoped_acquire acquired;
  if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
}

/// Calls `work`, which must not touch Python's objects, while other Python threads run. Ctrl-C ends any run in it.
template <typename Work>
auto without_gil(Work work) {
  const auto poll = [] { check_signals(); };
  const ScopedPoll polling(poll);
  const nanobind::gil_scoped_release released;
  return work();
}

/// Waits without the GIL, which the mutex's holder may need in order to finish.
inline std::unique_lock<ForkSafeMutex> acquire(ForkSafeMutex& mutex) {
  std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock) without_gil([&] { lock.lock(); });
  return lock;
}

}  // namespace edgewise::python
