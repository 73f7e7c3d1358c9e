#include "graph/resizing.h"

namespace edgewise {

void resize_graph(Graph& graph, TermValues values, std::span<const TensorId> tensors, std::span<const NodeId> nodes) {
  for (const TensorId id : tensors) {
    GraphTensor& tensor = graph.tensors[id];
    for (size_t axis = 0; axis < tensor.extents.size(); ++axis)
      tensor.type.shape[axis] = tensor.extents[axis].at(values);
    validate(tensor.type);
  }
  std::vector<const TensorType*> inputs;
  std::vector<ElementType> outputs;
  for (const NodeId index : nodes) {
    Node& node = graph.nodes[index];
    if (node.op.variation() != nullptr) node.op = node.op.at(values);
    inputs.clear();
    outputs.clear();
    for (const TensorId id : node.inputs) inputs.push_back(id != kNoTensor ? &graph.type(id) : nullptr);
    for (const TensorId id : node.outputs) outputs.emplace_back(graph.type(id));
    Inference inference(inputs, outputs);
    node.op.infer(inference);
    const auto type_of = [&](TensorId id) -> const TensorType& { return graph.type(id); };
    require(node.dynamic || std::ranges::equal(inference.outputs, node.outputs, {}, {}, type_of),
            "{} does not follow its trace", node.op.name());
    node.scratch_bytes = inference.scratch_bytes;
    node.multiply_adds = inference.multiply_adds;
  }
}

}  // namespace edgewise
