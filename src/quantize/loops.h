// Quantising the step of each recurrent layer that stays a loop. All steps share its scales.
#pragma once

#include "quantize/integer_graph.h"
#include "quantize/probe.h"

namespace edgewise {

/// Each loop is calibrated on the steps that it takes for these samples. One that is to stay in float is left out.
std::map<const Node*, StepLoop> quantize_loops(const std::shared_ptr<const LoadedModel>& model, const Graph& graph,
                                               std::span<const Arguments> samples, const QuantizeOptions& options,
                                               const IntegerPlan& plan);

}  // namespace edgewise
