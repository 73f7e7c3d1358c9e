#include "aot/whole_graph.h"

#include "base/text.h"
#include "graph/lowering.h"
#include "passes/passes.h"
#include "plan/specializer.h"
#include "runtime/entry_point.h"

namespace edgewise::aot {
namespace {

void stand_in_for(SourceNode& node, const SourceGraph& graph) {
  Refused op;
  for (const TensorId id : node.outputs) {
    TensorType& type = op.outputs.emplace_back(id != kNoTensor ? graph.tensors[id].info.type : TensorType{});
    for (int64_t& length : type.shape) length = length < 0 ? 1 : length;
  }
  node.lower = [op](Lowering& lowering) { lowering.set_outputs(lowering.add_many(op, lowering.inputs())); };
}

/// The node at which a segment had to end, or null if it holds the whole model.
const SourceNode* cause_of_split(const SourceModel& source, const Segment& segment) {
  if (!segment.graph.nodes.empty() && segment.graph.nodes.back().dynamic) return segment.graph.nodes.back().origins[0];
  if (!segment.rest) return nullptr;
  const Cursor::Frame& frame = segment.rest->frames.back();
  return &source.graphs[frame.graph].nodes[frame.next_node];
}

}  // namespace

void Refusals::require_none() const {
  std::vector<std::string> items;
  for (const auto& [kind, nodes] : nodes_) {
    const std::string count =
        nodes.size() > 1 ? fmt::format("{} nodes", nodes.size()) : fmt::format("node '{}'", (*nodes.begin())->name);
    items.push_back(fmt::format("{} ({}{}{})", kind.first, count, kind.second.empty() ? "" : ": ", kind.second));
  }
  require_supported(items.empty(), "unsupported on {}: {}", where_, join(items, ", "));
}

Graph lower_whole(SourceModel& source, ConstantFolder& folder, const EntryPoint& entry,
                  const std::vector<TensorType>& inputs, Refusals& refusals) {
  std::vector<GraphTensor> arguments;
  for (const TensorType& type : inputs) arguments.push_back({type});
  std::map<const SourceNode*, std::string> reasons;
  const auto refuse = [&](const auto& is_chosen, const std::string& reason) {
    for (SourceGraph& graph : source.graphs) {
      for (SourceNode& node : graph.nodes) {
        if (!is_chosen(node)) continue;
        stand_in_for(node, graph);
        reasons[&node] = reason;
      }
    }
  };
  refuse([](const SourceNode& node) { return !node.lower; }, "");
  const CustomOperators none;
  try {
    while (true) {
      Specializer specializer(source, folder, none, entry.graph, tensors_of(entry.inputs), tensors_of(entry.outputs));
      Segment segment = specializer.specialize(specializer.start(), arguments);
      if (const SourceNode* cause = cause_of_split(source, segment)) {
        refuse([&](const SourceNode& node) { return &node == cause; }, "a shape or a branch that depends on values");
        continue;
      }
      for (const Node& node : segment.graph.nodes) {
        if (node.op.as<Refused>() != nullptr) refusals.add(*node.origins[0], reasons[node.origins[0]]);
      }
      optimize(segment.graph, folder);
      return std::move(segment.graph);
    }
  } catch (const Error&) {
    // What follows a stand-in may fail for that reason alone.
    for (const auto& [node, reason] : reasons) refusals.add(*node, reason);
    refusals.require_none();
    throw;
  }
}

}  // namespace edgewise::aot
