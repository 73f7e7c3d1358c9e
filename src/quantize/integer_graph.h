// Rebuilding a float graph in int8.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "ops/step_loop.h"
#include "quantize/calibration.h"

namespace edgewise {

struct IntegerPlan {
  std::set<const SourceNode*> float_nodes;
  bool integer_inputs = true;
  bool integer_outputs = true;
  std::vector<std::pair<size_t, size_t>> carried;  ///< An output and an input, by position.
  std::map<const Node*, StepLoop> loops;           ///< The int8 form of each that has one.
};

struct IntegerGraph {
  /// What stands for one of the float graph's tensors.
  struct Twin {
    TensorId id;
    Range telling;  ///< Beyond this, its saturating does no harm.
  };

  /// Its inputs and outputs are still floats. Those that are to be integers lead to or from nothing but int8.
  Graph graph;
  std::map<TensorId, Twin> twins;  ///< For the inputs and the computing nodes that became int8.
  std::vector<QuantizeReport::FloatNode> float_nodes;
};

IntegerGraph to_integers(const Graph& graph, ConstantFolder& folder, const Observations& observations,
                         const IntegerPlan& plan);

/// The one of the model's nodes that does most of a node's work.
const SourceNode& main_origin(const Node& node);

}  // namespace edgewise
