#include "backends/whole_node.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace edgewise {
namespace {

void renumber(std::vector<TensorId>& ids, const std::vector<TensorId>& numbers) {
  for (TensorId& id : ids) {
    if (id != kNoTensor && id < std::ssize(numbers)) id = numbers[id];
  }
}

/// Returns the graph's tensors for the inner one's outputs.
std::vector<TensorId> splice(Graph& graph, const Graph& inner, const std::vector<TensorId>& arguments) {
  std::vector<TensorId> numbers(inner.tensors.size(), kNoTensor);
  for (size_t i = 0; i < arguments.size(); ++i) numbers[inner.inputs[i]] = arguments[i];
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i] != kNoTensor) continue;
    numbers[i] = static_cast<TensorId>(graph.tensors.size());
    graph.tensors.push_back(inner.tensors[i]);
  }
  for (Node node : inner.nodes) {
    renumber(node.inputs, numbers);
    renumber(node.outputs, numbers);
    graph.nodes.push_back(std::move(node));
  }
  std::vector<TensorId> results = inner.outputs;
  renumber(results, numbers);
  return results;
}

}  // namespace

void WholeNode::infer(Inference& inference) const {
  inference.outputs = output_types;
  if (!lowered) return;
  for (const Node& node : lowered->nodes) inference.multiply_adds += node.multiply_adds;
}

void WholeNode::run(const Operands& operands) const {
  require_supported(lowered != nullptr, "only the NPU can run the operator, so there is nothing to compare it with");
  std::vector<Tensor> tensors;
  for (const GraphTensor& tensor : lowered->tensors) {
    tensors.push_back(tensor.constant ? *ConstantValues(tensor) : Tensor(tensor.type));
  }
  for (size_t i = 0; i < lowered->inputs.size(); ++i) tensors[lowered->inputs[i]] = operands.input(i);
  const auto find = [&](const std::vector<TensorId>& ids) {
    std::vector<Tensor*> found;
    for (const TensorId id : ids) found.push_back(id == kNoTensor ? nullptr : &tensors[id]);
    return found;
  };
  for (const Node& node : lowered->nodes) {
    const std::vector<Tensor*> sources = find(node.inputs);
    run_reference(node, {{sources.data(), sources.size()}, find(node.outputs), allocate(node.scratch_bytes).get()});
  }
  for (size_t i = 0; i < lowered->outputs.size(); ++i) {
    const Tensor& result = tensors[lowered->outputs[i]];
    std::copy_n(result.data(), result.byte_size(), operands.output(i).data());
  }
}

void expand_whole_nodes(Graph& graph, std::span<const NodeId> chosen) {
  std::vector<TensorId> numbers(graph.tensors.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  for (NodeId id = 0; id < std::ssize(nodes); ++id) {
    Node& node = nodes[id];
    renumber(node.inputs, numbers);
    if (!std::ranges::binary_search(chosen, id)) {
      graph.nodes.push_back(std::move(node));
      continue;
    }
    const std::vector<TensorId> results = splice(graph, *node.op.as<WholeNode>()->lowered, node.inputs);
    for (size_t i = 0; i < results.size(); ++i) numbers[node.outputs[i]] = results[i];
  }
  renumber(graph.outputs, numbers);
}

bool has_vendor_operator(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    const auto* whole = node.op.as<WholeNode>();
    return whole != nullptr && whole->lowered == nullptr;
  });
}

}  // namespace edgewise
