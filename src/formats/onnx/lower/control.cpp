#include "formats/onnx/lower/lowerings.h"
#include "ops/loop.h"

namespace edgewise::onnx {
namespace {

const NestedGraph& graph_attribute(const NodeLowering& node, std::string_view name) {
  const auto found = node.graphs.find(name);
  require(node.has(name) && found != node.graphs.end(), "the attribute '{}' is missing", name);
  return found->second;
}

std::vector<TensorId> with_captures(const NodeLowering& node, const NestedGraph& graph, std::vector<TensorId> own) {
  require(own.size() == graph.own_inputs, "the nested graph takes {} inputs, not {}", graph.own_inputs, own.size());
  for (size_t i = 0; i < graph.captures; ++i) own.push_back(node.raw(graph.first_capture + i).id());
  return own;
}

std::vector<TensorId> own_inputs(const NodeLowering& node) {
  std::vector<TensorId> ids;
  for (size_t i = 0; i < node.own_inputs; ++i) ids.push_back(node.raw(i).id());
  return ids;
}

/// One per output of the body from `first` on.
std::vector<Stacking> stacks_of(const NestedGraph& body, size_t first) {
  require(body.outputs.size() >= first, "the body gives {} outputs, but needs {}", body.outputs.size(), first);
  std::vector<Stacking> stacks;
  for (TensorType type : std::span(body.outputs).subspan(first)) {
    std::ranges::replace(type.shape, -1, 0);
    stacks.push_back({.if_empty = std::move(type)});
  }
  return stacks;
}

/// A list with an entry for each of `count` operands, which default to 0.
Integers per_operand(const NodeLowering& node, std::string_view list, size_t count) {
  const Integers values = node.integers(list);
  require(values.empty() || values.size() == count, "the attribute '{}' is {}, but should have {} entries", list,
          Dims{values}, count);
  return values.empty() ? Integers(count) : values;
}

}  // namespace

void lower_if(NodeLowering& node) {
  node.ignore({"then_branch", "else_branch"});  // Whichever is not taken.
  const NestedGraph& branch = graph_attribute(node, node.input_integer(0) != 0 ? "then_branch" : "else_branch");
  require(node.output_count() <= branch.outputs.size(), "the branch gives {} outputs, not {}", branch.outputs.size(),
          node.output_count());
  node.lowering().inline_graph(branch.index, with_captures(node, branch, {}));
}

void lower_loop(NodeLowering& node) {
  const NestedGraph& body = graph_attribute(node, "body");
  std::vector<TensorId> inputs = own_inputs(node);
  inputs.resize(std::max<size_t>(inputs.size(), 2), kNoTensor);
  const size_t states = inputs.size() - 2;
  Loop loop{body.index, states, stacks_of(body, 1 + states)};
  const int64_t joined = node.integer(kJoinedOutputs, 0);
  require(joined >= 0 && joined <= std::ssize(loop.stacks), "{} outputs cannot be joined", joined);
  for (Stacking& stack : std::span(loop.stacks).last(joined)) stack.joins = true;
  node.lowering().set_outputs(node.lowering().add_many(loop, with_captures(node, body, inputs)));
}

void lower_scan(NodeLowering& node) {
  require_supported(node.opset >= 9, "Scan's sequence_lens is not supported");
  lower_scan_steps(node);
}

void lower_scan_steps(NodeLowering& node) {
  const NestedGraph& body = graph_attribute(node, "body");
  const auto sequences = static_cast<size_t>(node.count("num_scan_inputs"));
  require(sequences <= node.own_inputs, "{} of {} inputs cannot be scanned", sequences, node.own_inputs);
  const size_t states = node.own_inputs - sequences;
  std::vector<TensorId> inputs = own_inputs(node);
  const Integers input_axes = per_operand(node, "scan_input_axes", sequences);
  const Integers input_directions = per_operand(node, "scan_input_directions", sequences);
  for (size_t i = 0; i < sequences; ++i) {
    const Value x = node.raw(states + i).with_quantization({}).move_axis(input_axes[i], 0);
    const bool reverse = input_directions[i] != 0;
    inputs[states + i] = (reverse ? x.slice(0, x.dimension(0) - 1, x.dimension(0), -1) : x).id();
  }
  Scan scan{body.index, states, sequences, stacks_of(body, states)};
  const Integers output_axes = per_operand(node, "scan_output_axes", scan.stacks.size());
  const Integers output_directions = per_operand(node, "scan_output_directions", scan.stacks.size());
  for (size_t i = 0; i < scan.stacks.size(); ++i) {
    scan.stacks[i].axis = output_axes[i];
    scan.stacks[i].reverse = output_directions[i] != 0;
  }
  node.lowering().set_outputs(node.lowering().add_many(scan, with_captures(node, body, inputs)));
}

// An optional is the tensor that it holds. An empty one exists only as an omitted input.

void lower_optional(NodeLowering& node) {
  require_supported(node.has_input(0), "an empty optional is not supported");
  node.ignore({"type"});  // The input's own.
  lower_identity(node);
}

void lower_optional_has_element(NodeLowering& node) {
  node.set_output(node.scalar(node.has_input(0) ? 1 : 0, DataType::Bool));
}

}  // namespace edgewise::onnx
