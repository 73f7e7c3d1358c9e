// Living with the global interpreter lock.
#pragma once

#include <mutex>

#include <nanobind/nanobind.h>

namespace edgewise::python {

/// Calls `work`, which must not touch Python's objects, while other Python threads run.
template <typename Work>
auto without_gil(Work work) {
  const nanobind::gil_scoped_release released;
  return work();
}

/// Waits without the GIL, which the mutex's holder may need in order to finish.
inline std::unique_lock<std::mutex> acquire(std::mutex& mutex) {
  std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock) without_gil([&] { lock.lock(); });
  return lock;
}

}  // namespace edgewise::python
