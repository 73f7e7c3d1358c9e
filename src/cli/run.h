#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "cli/feed.h"
#include "cli/options.h"
#include "media/finding.h"

namespace edgewise::cli {

struct RunResult {
  struct Window {
    double start_seconds = 0;
    std::vector<Finding> findings;  ///< Of the outputs that are not carried.
  };
  /// Over all windows, for an output that is one number.
  struct Activity {
    std::string output;
    double highest = 0;
    double highest_at_seconds = 0;
    double threshold = 0;
    int64_t windows_above = 0;
  };

  std::string model;
  std::vector<FedInput> inputs;
  std::vector<Finding> findings;  ///< Without --window.
  std::vector<Window> windows;
  std::vector<Activity> activities;
  std::vector<std::string> files;  ///< That were written.
};

void run(const RunOptions& options, std::ostream& out, std::ostream& err);

}  // namespace edgewise::cli
