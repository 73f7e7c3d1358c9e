#include "backends/tabulate.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace edgewise {

bool is_tabulable(const Graph& graph, const Node& node, std::span<const TensorId> known) {
  // Plain integers are left out: dividing by one of the 256 would fail.
  const auto fits = [&](TensorId id) {
    return is_8_bit(graph.type(id).element) && graph.type(id).quantization.scales.size() == 1;
  };
  const auto is_given = [&](TensorId id) {
    return fits(id) && (graph.is_constant(id) ? graph.type(id).size() == 1 : std::ranges::count(known, id) > 0);
  };
  const bool elementwise = node.op.family() == OpFamily::Elementwise && node.op.rounding().has_value();
  return elementwise && fits(node.output()) && std::ranges::all_of(node.inputs, is_given) &&
         graph.shape(node.output()) == graph.shape(known.front());
}

Tensor tabulate(const Graph& graph, std::span<const NodeId> nodes, TensorId x) {
  const auto column = [&](TensorId id) { return Tensor(ElementType(graph.type(id)).with_shape({256})); };
  std::map<TensorId, Tensor> values;
  const std::span<uint8_t> all = (values[x] = column(x)).values<uint8_t>();
  std::iota(all.begin(), all.end(), 0);
  for (const NodeId id : nodes) {
    const Node& node = graph.nodes[id];
    std::vector<const Tensor*> inputs;
    for (const TensorId input : node.inputs) {
      if (!values.contains(input)) {
        const ConstantValues scalar(graph.tensors[input]);
        std::ranges::fill((values[input] = column(input)).values<std::byte>(), *scalar->data());
      }
      inputs.push_back(&values[input]);
    }
    Tensor* output = &(values[node.output()] = column(node.output()));
    node.op.run({inputs, {&output, 1}});
  }
  return values[graph.nodes[nodes.back()].output()];
}

}  // namespace edgewise
