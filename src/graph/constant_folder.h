#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace edgewise {

/// How a float32 constant came from another, through a chain of operators. Folding would otherwise hide the weights
/// as the file holds them, in fewer bits or in another order, from the passes and kernels that want them so.
struct Provenance {
  GraphTensor source;
  std::vector<Op> steps;                ///< Unless the source is float32, the first is what turned it into that.
  std::vector<GraphTensor> parameters;  ///< That step's other inputs. Later steps have none.
};

/// Turns nodes whose inputs are all constant into constants. One serves all the plans of a model.
///
/// The same operator on the same weights gives the same Constant object for as long as any plan holds it, however often
/// the model is lowered. That identity is what lets a weight be packed once, not once per input shape.
class ConstantFolder {
 public:
  /// One constant per output of the node, whose tensors are in `graph`. Safe on any thread.
  std::vector<ConstantPtr> fold(const Graph& graph, const Node& node);

 private:
  struct Derivation;
  struct Entry {
    std::weak_ptr<const Derivation> derivation;
    std::vector<std::weak_ptr<const Constant>> outputs;
  };

  void forget_unused();

  std::mutex mutex_;
  std::unordered_multimap<const Constant*, Entry> entries_;  ///< By the largest input.
  size_t next_sweep_ = 0;
};

}  // namespace edgewise
