#include "convert/obstacles.h"

#include <set>

#include "base/text.h"
#include "formats/tflite/writer.h"
#include "graph/lowering.h"

namespace edgewise {
namespace {

struct StandIn {
  std::string reason;
  std::vector<TensorType> outputs;

  static constexpr std::string_view kName = "StandIn";
  static constexpr bool kUsesEnvironment = true;
  void infer(Inference& inference) const { inference.outputs = outputs; }
  void run(const Operands&) const { fail(ErrorKind::Unsupported, "{}", reason); }
  bool operator==(const StandIn&) const = default;
};

/// As declared where that is complete, and otherwise like the first input.
TensorType likely_type(const TensorInfo& declared, const Lowering& lowering) {
  const bool known = declared.has_shape && std::ranges::count(declared.type.shape, -1) == 0;
  return known ? declared.type : lowering.has_input(0) ? lowering.type(lowering.input(0)) : TensorType();
}

struct LoweringOrStandIn {
  void operator()(Lowering& lowering) const {
    try {
      require_supported(lower != nullptr, "{}", kUnknownOperator);
      lower(lowering);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Unsupported) throw;
      StandIn stand_in{error.what()};
      for (const TensorInfo& info : declared) stand_in.outputs.push_back(likely_type(info, lowering));
      lowering.set_outputs(lowering.add_many(std::move(stand_in), lowering.inputs()));
    }
  }

  std::function<void(Lowering&)> lower;
  std::vector<TensorInfo> declared;  ///< The node's outputs.
};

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

void stand_in_for_unsupported(SourceModel& model) {
  for (SourceGraph& graph : model.graphs) {
    for (SourceNode& node : graph.nodes) {
      std::vector<TensorInfo> declared;
      for (const TensorId id : node.outputs)
        declared.push_back(id != kNoTensor ? graph.tensors[id].info : TensorInfo());
      node.lower = LoweringOrStandIn{std::move(node.lower), std::move(declared)};
    }
  }
}

bool is_unknown(const SourceNode& node) {
  const auto* lowering = node.lower.target<LoweringOrStandIn>();
  return lowering != nullptr && !lowering->lower;
}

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
    parts.push_back(fmt::format("{}{}: {}", first->node != nullptr ? describe(*first->node) : "a node",
                                count > 1 ? fmt::format(" and {} more like it", count - 1) : "", first->reason));
  }
  fail(ErrorKind::Unsupported, "{} node{} cannot be written in TFLite's builtin operators: {}{}", seen.size(),
       seen.size() > 1 ? "s" : "", join(parts, "; "), cutting_advice(obstacles, graph));
}

}  // namespace edgewise
