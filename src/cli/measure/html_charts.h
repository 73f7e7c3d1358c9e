// The pictures in the HTML report. Each takes a part of a result, and returns markup.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "media/json.h"

namespace edgewise::cli {

struct Bar {
  std::string label;
  double value = 0;
  std::string figure;   ///< Printed after it.
  std::string backend;  ///< Gives its colour.
  double low = 0;       ///< A confidence interval, if `high` is set.
  double high = 0;
};

std::string bar_chart(const std::vector<Bar>& bars);
/// A histogram, from the 101 percentiles.
std::string latency_chart(const Json& percentiles);
/// Steps across, addresses up, and a rectangle for each buffer.
std::string arena_chart(const Json& arena);
/// A profile's steps in order, each as wide as its time and coloured by its backend.
std::string placement_chart(const Json& profile);

}  // namespace edgewise::cli
