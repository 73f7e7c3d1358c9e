#include "graph/graph.h"

#include "graph/source.h"

namespace edgewise {

ConstantValues::ConstantValues(const GraphTensor& tensor)
    : bytes_(tensor.constant->bytes()), tensor_(Tensor::borrow(tensor.type, const_cast<std::byte*>(bytes_.data()))) {}

bool Graph::varies(const Node& node) const {
  const auto is_varying = [this](TensorId id) { return varies(id); };
  return node.op.variation() != nullptr || std::ranges::any_of(node.inputs, is_varying) ||
         std::ranges::any_of(node.outputs, is_varying);
}

void run_reference(const Node& node, const Operands& operands) {
  const bool all_empty = std::ranges::all_of(operands.outputs, [](const Tensor* t) { return t->size() == 0; });
  if (!all_empty || node.dynamic || node.op.uses_environment()) node.op.run(operands);
}

std::string describe(const Node& node) {
  return node.origins.empty() ? fmt::format("a {} node", node.op.name()) : describe(*node.origins.front());
}

std::string to_string(const Graph& graph) {
  const auto list = [&](const std::vector<TensorId>& ids) {
    std::string text;
    for (const TensorId id : ids) {
      if (!text.empty()) text += ", ";
      text += id == kNoTensor ? "-" : fmt::format("{}{} {}", graph.is_constant(id) ? '#' : '%', id, graph.type(id));
    }
    return text;
  };
  std::string text = fmt::format("inputs {}\n", list(graph.inputs));
  for (const Node& node : graph.nodes) {
    text += fmt::format("{} = {}({})\n", list(node.outputs), node.op.name(), list(node.inputs));
  }
  return text + fmt::format("outputs {}\n", list(graph.outputs));
}

}  // namespace edgewise
