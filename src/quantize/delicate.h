// The nodes that have an int8 kernel, but would lose much more than rounding by it.
#pragma once

#include <map>
#include <string_view>

#include "quantize/calibration.h"

namespace edgewise {

/// Each with the reason to leave it in float.
std::map<const Node*, std::string_view> delicate_nodes(const Graph& graph, const Observations& observations);

}  // namespace edgewise
