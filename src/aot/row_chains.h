// Trading a little time for memory: chains of layers that run a few rows at a time, as micro/kernels/rows.h does.
#pragma once

#include <cstdint>

#include "aot/schedule.h"

namespace edgewise::aot {

/// Chains layers so that the buffers fit the limit in the least time or, if nothing fits, so that they take the least
/// memory. Places them, and returns the arena's size.
int64_t fit_by_rows(Schedule& schedule, int64_t limit);

}  // namespace edgewise::aot
