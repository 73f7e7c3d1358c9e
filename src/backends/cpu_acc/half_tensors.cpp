#include "backends/cpu_acc/half_tensors.h"

#include <set>

#include "backends/cpu_acc/layers/linear_layer.h"
#include "backends/cpu_acc/operators.h"

namespace edgewise::cpu_acc {

std::vector<TensorId> find_half_tensors(const Context& context, std::span<const NodeId> nodes) {
  // Where shapes change, a tensor's writer and its readers are compiled again apart.
  if (!context.fp16 || context.kernels.half_depthwise == nullptr || context.graph.trace) return {};
  std::set<TensorId> halves;
  for (const NodeId id : nodes) {
    const Node& node = context.graph.nodes[id];
    const bool is_linear = choose_kernel(context, node).entry->make_layer == make_linear_layer;
    if (!is_linear || !LinearView(context.graph, node).has_float_weights()) {
      for (const TensorId input : node.inputs) halves.erase(input);
      continue;
    }
    if (writes_halves(context, LinearView(context.graph, node)) &&
        context.last_readers[node.output()] <= nodes.back()) {
      halves.insert(node.output());
    }
  }
  return {halves.begin(), halves.end()};
}

}  // namespace edgewise::cpu_acc
