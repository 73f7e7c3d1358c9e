#pragma once

#include <string>

#include "cli/run/run.h"

namespace edgewise::cli {

/// What was done to each input, and what the outputs say.
/// On one line, for a row or a cell.
std::string brief_text(const Finding& finding);
std::string to_text(const RunResult& result);

/// The inputs alone.
std::string to_text(const std::vector<FedInput>& inputs);

}  // namespace edgewise::cli
