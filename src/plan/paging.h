// Appending to carried caches in place.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace edgewise {

/// The graph's last `carried` outputs become its last inputs in the next run. Where such an input is only appended to,
/// and only attention reads the result, both are moved to the session's paged cache of that number.
/// Returns for each whether it was.
std::vector<bool> page_carried_caches(Graph& graph, size_t carried);

/// The other way, for a part of such a graph that is to run without the session's state.
void unpage_caches(Graph& graph);

}  // namespace edgewise
