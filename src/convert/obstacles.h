// Finding and reporting all that stands in the way of a conversion.
#pragma once

#include <string>
#include <vector>

#include "graph/constant_folder.h"
#include "graph/source.h"

namespace edgewise {

struct Obstacle {
  const SourceNode* node;
  std::string reason;
};

/// Makes each unsupported node lower to a stand-in, so that the nodes after it can be looked at too.
void stand_in_for_unsupported(SourceModel& model);

/// Whether a node had no lowering before it was given a stand-in.
bool is_unknown(const SourceNode& node);
inline constexpr std::string_view kUnknownOperator = "Edgewise does not know the operator";

/// The stand-ins, and the nodes that the writer refuses.
std::vector<Obstacle> obstacles_in(const Graph& graph, ConstantFolder& folder);

/// Throws Unsupported, naming them all and a place to cut `graph` at.
[[noreturn]] void fail_on(const std::vector<Obstacle>& obstacles, const SourceGraph& graph);

}  // namespace edgewise
