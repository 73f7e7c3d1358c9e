#include "convert/obstacles.h"

#include <set>

#include "base/text.h"
#include "formats/tflite/writer.h"

namespace edgewise {
namespace {

std::string cutting_advice(const std::vector<Obstacle>& obstacles, const SourceGraph& graph) {
  const auto first = std::ranges::find_if(
      graph.nodes, [&](const SourceNode& node) { return std::ranges::count(obstacles, &node, &Obstacle::node) > 0; });
  std::vector<std::string> names;
  for (const SourceNode& node :
       std::span(graph.nodes.begin(), first == graph.nodes.end() ? graph.nodes.begin() : first)) {
    for (const TensorId id : node.outputs) {
      if (id == kNoTensor || graph.tensors[id].info.type.element == DataType::Bool || !first->subgraphs.empty())
        continue;
      if (std::ranges::count(first->inputs, id) > 0) names.push_back(fmt::format("'{}'", graph.tensors[id].info.name));
    }
  }
  return names.empty() ? ""
                       : fmt::format(". --outputs can cut the graph before that, such as at {}", join(names, ", "));
}

}  // namespace

std::vector<Obstacle> obstacles_in(const Graph& graph, ConstantFolder& folder) {
  std::vector<Obstacle> obstacles;
  for (const Node& node : graph.nodes) {
    const auto* stand_in = node.op.as<StandIn>();
    const std::optional<std::string> reason =
        stand_in != nullptr ? stand_in->reason : tflite::refusal_to_write(graph, node, folder);
    if (reason) obstacles.push_back({node.origins.empty() ? nullptr : node.origins.front(), *reason});
  }
  return obstacles;
}

void fail_on(const std::vector<Obstacle>& obstacles, const SourceGraph& graph) {
  struct Kind {
    const Obstacle* first;
    int count = 0;
  };
  std::vector<Kind> kinds;
  std::set<const SourceNode*> seen;
  const auto op_of = [](const Obstacle& obstacle) { return obstacle.node != nullptr ? obstacle.node->op : ""; };
  for (const Obstacle& obstacle : obstacles) {
    if (!seen.insert(obstacle.node).second) continue;
    const auto alike = std::ranges::find_if(kinds, [&](const Kind& kind) {
      return kind.first->reason == obstacle.reason && op_of(*kind.first) == op_of(obstacle);
    });
    ++(alike != kinds.end() ? *alike : kinds.emplace_back(Kind{&obstacle})).count;
  }
  std::vector<std::string> parts;
  for (const auto& [first, count] : kinds) {
    const std::string& input = first->deciding_input;
    parts.push_back(fmt::format("{}{}: {}{}", first->node != nullptr ? describe(*first->node) : "a node",
                                count > 1 ? fmt::format(" and {} more like it", count - 1) : "", first->reason,
                                input.empty() ? "" : fmt::format(", which --input {}=VALUE fixes", input)));
  }
  fail(ErrorKind::Unsupported, "{} node{} cannot be written in TFLite's builtin operators: {}{}", seen.size(),
       seen.size() > 1 ? "s" : "", join(parts, "; "), cutting_advice(obstacles, graph));
}

}  // namespace edgewise
