// Lowering a whole model to one graph with fixed shapes: branches are chosen, and loops unrolled.
#pragma once

#include <vector>

#include "convert/obstacles.h"
#include "runtime/entry_point.h"

namespace edgewise {

struct Flattened {
  Graph graph;
  /// Empty if the graph is whole. Otherwise all that could be found, and the graph is of no use.
  std::vector<Obstacle> obstacles;
};

/// There is an argument for each of the entry's inputs. Those that are constant are no inputs of the graph.
Flattened flatten(const LoadedModel& model, const EntryPoint& entry, const std::vector<GraphTensor>& arguments);

}  // namespace edgewise
