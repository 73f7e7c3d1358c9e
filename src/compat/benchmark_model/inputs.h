// The input_layer flags.
#pragma once

#include "compat/benchmark_model/flags.h"
#include "compat/benchmark_model/log.h"
#include "runtime/runner.h"

namespace edgewise::compat::benchmark {

/// An input takes the layer that has its name. The others take the rest in order, as in the original, with a warning.
void resize_inputs(Runner& runner, const Flags& flags, const Log& log);
/// From their files, or else with random values in the original's ranges.
void fill_inputs(Runner& runner, const Flags& flags);
/// Those files.
std::vector<std::string> value_files(const Flags& flags);

}  // namespace edgewise::compat::benchmark
