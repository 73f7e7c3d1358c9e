// The input_layer flags.
#pragma once

#include "compat/benchmark_model/flags.h"
#include "compat/benchmark_model/log.h"
#include "runtime/runner.h"

namespace edgewise::compat::benchmark {

/// Inputs are matched by position: a wrong name only warns.
void resize_inputs(Runner& runner, const Flags& flags, const Log& log);
/// From their files, or else with random values in the original's ranges.
void fill_inputs(Runner& runner, const Flags& flags);

}  // namespace edgewise::compat::benchmark
