// Inputs for the commands that care how a model runs, not what it answers.
#pragma once

#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "cli/common/feed.h"

namespace edgewise::cli {

/// Feeds those that were given, and fills the rest with random values. A picture needs no known scaling.
std::vector<FedInput> fill_sample_inputs(Runner& runner, const ModelOptions& model, InputOptions options,
                                         std::ostream& err);

/// A runner with the same model and inputs, on another backend.
std::unique_ptr<Runner> twin_on(const std::string& backend, Runner& runner, const ModelOptions& model);

}  // namespace edgewise::cli
