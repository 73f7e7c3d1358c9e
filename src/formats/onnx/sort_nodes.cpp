#include <set>
#include <unordered_map>

#include "formats/onnx/proto.h"

namespace edgewise::onnx {

Names names_read(const NodeProto& node) {
  Names names = node.inputs;
  for (const Attribute& attribute : node.attributes) {
    if (attribute.graph)
      names.insert(names.end(), attribute.graph->outer_names.begin(), attribute.graph->outer_names.end());
  }
  std::erase(names, "");
  return names;
}

void sort_nodes(GraphProto& graph) {
  std::unordered_map<std::string, size_t> writers;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string& name : graph.nodes[i].outputs) {
      require(name.empty() || writers.emplace(name, i).second, "tensor '{}' is written twice", name);
    }
  }

  // Depth first, which keeps an order that is already valid, and on a stack of our own, since chains can be long.
  enum class State : uint8_t { New, Open, Placed };
  std::vector<State> states(graph.nodes.size());
  std::vector<std::pair<size_t, Names>> stack;
  const auto open = [&](size_t node) {
    require(states[node] != State::Open, "node '{}' depends on its own output", graph.nodes[node].name);
    if (states[node] == State::Placed) return;
    states[node] = State::Open;
    stack.emplace_back(node, names_read(graph.nodes[node]));
  };
  std::vector<NodeProto> sorted;
  std::set<std::string> outer;
  for (size_t root = 0; root < graph.nodes.size(); ++root) {
    for (open(root); !stack.empty();) {
      auto& [node, unvisited] = stack.back();
      if (unvisited.empty()) {
        states[node] = State::Placed;
        sorted.push_back(std::move(graph.nodes[node]));
        stack.pop_back();
        continue;
      }
      const std::string name = std::move(unvisited.back());
      unvisited.pop_back();
      if (writers.contains(name)) {
        open(writers[name]);
      } else {
        outer.insert(name);
      }
    }
  }
  graph.nodes = std::move(sorted);

  for (const ValueInfo& output : graph.outputs) outer.insert(output.info.name);
  for (const ValueInfo& input : graph.inputs) outer.erase(input.info.name);
  std::erase_if(outer,
                [&](const std::string& name) { return writers.contains(name) || graph.initializers.contains(name); });
  graph.outer_names.assign(outer.begin(), outer.end());
}

}  // namespace edgewise::onnx
