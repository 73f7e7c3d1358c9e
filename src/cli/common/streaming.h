// Running a model on one window of sound after another.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "cli/common/feed.h"
#include "media/finding.h"

namespace edgewise::cli {

/// An output that becomes an input of the next window.
struct Carry {
  size_t output;
  size_t input;
};

struct WindowFindings {
  double start_seconds = 0;
  std::vector<Finding> findings;
};

/// Over all windows, for an output that is one number.
struct Activity {
  std::string output;
  double highest = 0;
  double highest_at_seconds = 0;
  double threshold = 0;
  int64_t windows_above = 0;
};

/// Zeroes the carried inputs that were given no values.
void start_carrying(Runner& runner, const Feed& feed, std::span<const Carry> carries);
void carry_over(Runner& runner, std::span<const Carry> carries);

/// Calls `visit` with each window's index, once the runner holds its outputs.
void run_windows(Runner& runner, const Feed& feed, std::span<const Carry> carries, FunctionRef<void(int64_t)> visit);

/// Copies one window's output into a tensor that has all the windows along a new first axis.
void stack(const Tensor& output, int64_t window, int64_t windows, Tensor& stacked);

std::vector<Activity> activities_in(const std::vector<WindowFindings>& windows, double threshold);

}  // namespace edgewise::cli
