#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "cli/feed.h"
#include "cli/options.h"
#include "cli/streaming.h"
#include "media/finding.h"

namespace edgewise::cli {

struct RunResult {
  std::string model;
  std::vector<FedInput> inputs;
  std::vector<Finding> findings;        ///< Without --window.
  std::vector<WindowFindings> windows;  ///< Of the outputs that are not carried.
  std::vector<Activity> activities;
  std::vector<std::string> files;  ///< That were written.
};

void run(const RunOptions& options, std::ostream& out, std::ostream& err);

}  // namespace edgewise::cli
