// Branches and loops. Their graphs' layers become parts of one layer.
#include "aot/nested_graphs.h"
#include "aot/schedulers.h"

namespace edgewise::aot {
namespace {

using Kind = Statement::Kind;

/// Adds a graph's nodes, and returns where its outputs are.
std::vector<Address> schedule_nested(ScheduleBuilder& builder, const Graph& graph, const std::vector<Address>& inputs) {
  std::vector<Address> outputs;
  builder.nest(graph, inputs, [&] {
    for (const Node& node : graph.nodes) {
      try {
        schedule_node(builder, node);
      } catch (const Error& error) {
        throw with_context(error, describe(node));
      }
    }
    builder.begin("");
    for (const TensorId id : graph.outputs) builder.require_form(id, false);
    for (const TensorId id : graph.outputs) outputs.push_back(builder.read(id));
  });
  return outputs;
}

/// As if all at once: a result may be another of the targets.
void assign(ScheduleBuilder& builder, const Node& node, const std::vector<Address>& targets,
            std::vector<Address> results) {
  const auto is_at = [](const Address& place) {
    return [&](const Address& other) { return other.space == place.space && other.index == place.index; };
  };
  for (size_t i = 0; i < targets.size(); ++i) {
    if (is_at(targets[i])(results[i]) || std::ranges::none_of(targets, is_at(results[i]))) continue;
    const size_t bytes = builder.type(node.outputs[i]).byte_size();
    const Address saved = builder.scratch(static_cast<int64_t>(bytes));
    builder.copy(saved, std::exchange(results[i], saved), bytes);
  }
  for (size_t i = 0; i < targets.size(); ++i) {
    builder.keep(targets[i]);
    if (!is_at(targets[i])(results[i])) builder.copy(targets[i], results[i], builder.type(node.outputs[i]).byte_size());
  }
}

}  // namespace

void schedule_nested_graphs(ScheduleBuilder& builder, const Node& node) {
  const NestedGraphs& op = *node.op.as<NestedGraphs>();
  std::vector<Address> operands;
  for (const TensorId id : node.inputs) operands.push_back(builder.read(id));
  std::vector<Address> outputs;
  for (const TensorId id : node.outputs) outputs.push_back(builder.write(id));
  // A pass may have made an operand constant since the graphs were made for it.
  for (size_t i = op.loops ? outputs.size() : 1; i < operands.size(); ++i) {
    if (operands[i].space != Address::Space::Weights) continue;
    const size_t bytes = builder.type(node.input(i)).byte_size();
    const Address copy = builder.scratch(static_cast<int64_t>(bytes));
    builder.copy(copy, std::exchange(operands[i], copy), bytes);
  }

  if (op.loops) {
    assign(builder, node, outputs, operands);
    std::ranges::copy(outputs, operands.begin());
    builder.begin_part();
    builder.add({Kind::Loop});
    const int start = builder.layer_number();
    builder.add({.kind = Kind::LeaveUnless, .arguments = {schedule_nested(builder, *op.first, operands).front()}});
    assign(builder, node, outputs, schedule_nested(builder, *op.second, operands));
    builder.keep_from(start);
  } else {
    builder.add({.kind = Kind::If, .arguments = {operands.front()}});
    operands.erase(operands.begin());
    assign(builder, node, outputs, schedule_nested(builder, *op.first, operands));
    builder.add({Kind::Else});
    assign(builder, node, outputs, schedule_nested(builder, *op.second, operands));
  }
  builder.add({Kind::End});
}

}  // namespace edgewise::aot
