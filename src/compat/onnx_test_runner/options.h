// The command line.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "edgewise/session.h"

namespace edgewise::compat::test_runner {

struct Options {
  std::vector<std::string> folders;
  std::vector<std::string> names;  ///< The cases to run; empty for all.
  int parallel_models = 1;
  int parallel_runs = 1;
  int repeats = 1;
  std::optional<double> absolute_tolerance;
  std::optional<double> relative_tolerance;
  SessionOptions session{.wait_for_accelerators = true};
  bool verbose = false;
  bool pause = false;
  bool help = false;
};

/// Throws InvalidArgument for a usage error. Not thread-safe, as getopt is not.
Options parse_options(const std::vector<std::string>& arguments);

std::string_view usage();

}  // namespace edgewise::compat::test_runner
