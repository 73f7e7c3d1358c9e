#include "formats/onnx/writers.h"

#include <algorithm>

namespace edgewise::onnx {

Writers::Writers(const GraphProto& graph, const Writers* outer) : outer_(outer) {
  for (const ValueInfo& input : graph.inputs) nodes_[input.info.name] = nullptr;
  for (const auto& [name, tensor] : graph.initializers) nodes_[name] = nullptr;
  for (const NodeProto& node : graph.nodes) {
    for (const std::string& name : node.outputs) nodes_[name] = nullptr;
  }
  nodes_.erase("");
}

void Writers::add(const NodeProto& node) {
  for (const std::string& name : node.outputs) {
    if (!name.empty()) nodes_[name] = &node;
  }
}

const NodeProto* Writers::find(const std::string& name) const {
  if (const auto found = nodes_.find(name); found != nodes_.end()) return found->second;
  const NodeProto* writer = outer_ != nullptr ? outer_->find(name) : nullptr;
  const auto is_hidden = [&](const std::string& input) { return is_local(input); };
  return writer != nullptr && std::ranges::none_of(writer->inputs, is_hidden) ? writer : nullptr;
}

const NodeProto* Writers::of_input(const NodeProto* node, size_t input, std::string_view op) const {
  const NodeProto* writer = node != nullptr ? find(name_at(node->inputs, input)) : nullptr;
  return writer != nullptr && writer->op == op ? writer : nullptr;
}

}  // namespace edgewise::onnx
