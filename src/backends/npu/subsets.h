// Cutting a plan into runs of nodes that a delegate does and does not claim, as TFLite does.
#pragma once

#include <span>
#include <vector>

#include "backends/npu/shown_graph.h"

namespace edgewise::npu {

struct Subset {
  bool claimed = false;
  std::vector<int> nodes;
  std::vector<int> inputs;  ///< In ascending order, constants included.
  /// In ascending order: what the other subsets or the caller read, and what nothing reads, which a compiled program
  /// writes all the same.
  std::vector<int> outputs;
};

/// In an order in which they can run. `results` are the tensors that the caller reads.
std::vector<Subset> find_subsets(const ShownGraph& graph, const std::vector<int>& plan, std::span<const int> claimed,
                                 const std::vector<int>& results);

}  // namespace edgewise::npu
