// Lowering a whole model to one graph with fixed shapes, for a .tflite file or a microcontroller. Branches are chosen,
// and loops unrolled.
#pragma once

#include <vector>

#include "export/obstacle.h"
#include "graph/constant_folder.h"
#include "runtime/entry_point.h"

namespace edgewise {

struct Flattened {
  Graph graph;
  /// Empty if the graph is whole. Otherwise the graph may end early, and is of use only for finding more of them.
  std::vector<Obstacle> obstacles;
};

/// There is an argument for each of the entry's inputs. Those that are constant are no inputs of the graph. The model
/// has been through `stand_in_for_unsupported`, and its stand-ins stay in the graph.
Flattened flatten(const SourceModel& model, ConstantFolder& folder, const EntryPoint& entry,
                  const std::vector<GraphTensor>& arguments);

}  // namespace edgewise
