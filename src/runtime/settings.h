#pragma once

#include "edgewise/session.h"
#include "plan/placement.h"
#include "plan/specializer.h"

namespace edgewise {

/// Every backend in this build, fastest first.
Backends all_backends();

/// A session's options, checked, with the environment's defaults filled in.
struct Settings {
  explicit Settings(const SessionOptions& options);

  Backends backends;  ///< In priority order. Ends with CpuRef unless the session is strict.
  int threads;
  bool exact;
  bool fp16;
  CustomOperators custom_operators;
};

}  // namespace edgewise
