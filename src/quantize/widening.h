#pragma once

#include <set>

#include "quantize/integer_graph.h"

namespace edgewise {

/// The plan with these nodes in float too.
IntegerPlan with_float_nodes(IntegerPlan plan, const std::set<const SourceNode*>& nodes);

/// Finds few and cheap nodes to leave in float so that a plan `is_accurate`. It ranks them by the harm that each does
/// alone for what it costs, takes as many as are needed, and then gives back those that turn out not to be.
/// Throws if leaving them all in float is not enough.
std::set<const SourceNode*> nodes_to_widen(const std::shared_ptr<const LoadedModel>& model, const Graph& graph,
                                           const Observations& observations, const IntegerPlan& plan,
                                           std::span<const Arguments> samples, const QuantizeOptions& options,
                                           FunctionRef<bool(const IntegerPlan&)> is_accurate);

}  // namespace edgewise
