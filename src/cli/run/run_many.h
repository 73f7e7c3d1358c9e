// `run` on a folder, on many files or on standard input, with a row for each result.
#pragma once

#include <iosfwd>

#include "cli/common/fed_model.h"
#include "cli/run/run.h"

namespace edgewise::cli {

bool wants_rows(const FedModel& model, const RunOptions& options);
/// Returns the exit status.
int run_many(FedModel& model, const RunOptions& options, std::ostream& out);

}  // namespace edgewise::cli
