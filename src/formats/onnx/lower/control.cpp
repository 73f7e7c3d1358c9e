#include "formats/onnx/lower/lowerings.h"
#include "ops/loop.h"

namespace edgewise::onnx {
namespace {

const NestedGraph& graph_attribute(const NodeLowering& node, std::string_view name) {
  const auto found = node.graphs.find(name);
  require(found != node.graphs.end(), "the attribute '{}' is missing", name);
  return found->second;
}

std::vector<TensorId> with_captures(const NodeLowering& node, const NestedGraph& graph, std::vector<TensorId> own) {
  require(own.size() == graph.own_inputs, "the nested graph takes {} inputs, not {}", graph.own_inputs, own.size());
  for (size_t i = 0; i < graph.captures; ++i) own.push_back(node.raw(graph.first_capture + i).id());
  return own;
}

std::vector<TensorId> own_inputs(const NodeLowering& node) {
  std::vector<TensorId> ids = node.lowering().inputs();
  ids.resize(node.own_inputs);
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

int64_t entry(const NodeLowering& node, std::string_view list, size_t index) {
  const Integers values = node.integers(list);
  return index < values.size() ? values[index] : 0;
}

}  // namespace

void lower_if(NodeLowering& node) {
  const NestedGraph& branch = graph_attribute(node, node.input_integer(0) != 0 ? "then_branch" : "else_branch");
  node.lowering().inline_graph(branch.index, with_captures(node, branch, {}));
}

void lower_loop(NodeLowering& node) {
  const NestedGraph& body = graph_attribute(node, "body");
  std::vector<TensorId> inputs = own_inputs(node);
  inputs.resize(std::max<size_t>(inputs.size(), 2), kNoTensor);
  const size_t states = inputs.size() - 2;
  const Loop loop{body.index, states, stacks_of(body, 1 + states)};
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
  for (size_t i = 0; i < sequences; ++i) {
    const Value x = node.raw(states + i).with_quantization({}).move_axis(entry(node, "scan_input_axes", i), 0);
    const bool reverse = entry(node, "scan_input_directions", i) != 0;
    inputs[states + i] = (reverse ? x.slice(0, x.dimension(0) - 1, x.dimension(0), -1) : x).id();
  }
  Scan scan{body.index, states, sequences, stacks_of(body, states)};
  for (size_t i = 0; i < scan.stacks.size(); ++i) {
    scan.stacks[i].axis = entry(node, "scan_output_axes", i);
    scan.stacks[i].reverse = entry(node, "scan_output_directions", i) != 0;
  }
  node.lowering().set_outputs(node.lowering().add_many(scan, with_captures(node, body, inputs)));
}

/// An optional is the tensor that it holds. An empty one exists only as an omitted input.
void lower_optional_has_element(NodeLowering& node) {
  node.set_output(node.scalar(node.has_input(0) ? 1 : 0, DataType::Bool));
}

}  // namespace edgewise::onnx
