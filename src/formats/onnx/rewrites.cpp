#include "formats/onnx/rewrites.h"

#include <set>
#include <unordered_map>

#include "formats/onnx/lower/lowerings.h"

namespace edgewise::onnx {
namespace {

std::string name_at(const Names& names, size_t index) { return index < names.size() ? names[index] : ""; }

/// The nodes met so far in one graph and in those around it, by their outputs.
struct Writers {
  const Writers* outer;
  std::unordered_map<std::string, const NodeProto*> nodes;  ///< Null for a graph's own inputs.

  const NodeProto* find(const std::string& name) const {
    const auto found = nodes.find(name);
    if (found != nodes.end()) return name.empty() ? nullptr : found->second;
    return outer != nullptr ? outer->find(name) : nullptr;
  }
  /// The writer of one of a node's inputs, if it has this operator.
  const NodeProto* of_input(const NodeProto* node, size_t input, std::string_view op) const {
    const NodeProto* writer = node != nullptr ? find(name_at(node->inputs, input)) : nullptr;
    return writer != nullptr && writer->op == op ? writer : nullptr;
  }
};

/// The tensors of a sequence that is built by listing and appending them.
std::optional<Names> listed_parts(const NodeProto* writer, const Writers& writers) {
  constexpr size_t kLongest = 4096;  // Bounds the work, and ends a cycle of names that shadow one another.
  Names appended;
  while (writer != nullptr && writer->op == "SequenceInsert" && name_at(writer->inputs, 2).empty() &&
         appended.size() < kLongest) {
    appended.push_back(name_at(writer->inputs, 1));
    writer = writers.find(name_at(writer->inputs, 0));
  }
  if (writer == nullptr || (writer->op != "SequenceConstruct" && writer->op != "SequenceEmpty")) return std::nullopt;
  Names parts = writer->inputs;
  parts.insert(parts.end(), appended.rbegin(), appended.rend());
  return parts;
}

/// Lets a node that reads a sequence read what the sequence was made from. See lower_sequence_at for the new form.
void bypass_sequence(NodeProto& node, const Writers& writers) {
  Lower* lower = node.op == "SequenceAt"           ? lower_sequence_at
                 : node.op == "SequenceLength"     ? lower_sequence_length
                 : node.op == "ConcatFromSequence" ? lower_concat_from_sequence
                                                   : nullptr;
  const NodeProto* writer = lower != nullptr ? writers.find(name_at(node.inputs, 0)) : nullptr;
  std::optional<Names> sources = listed_parts(writer, writers);
  if (writer != nullptr && writer->op == "SplitToSequence") {
    sources = writer->inputs;
    node.attributes.push_back({.name = "split"});
    for (Attribute attribute : writer->attributes) {
      attribute.name = "split_" + attribute.name;
      node.attributes.push_back(std::move(attribute));
    }
  }
  if (!sources) return;
  sources->insert(sources->begin(), name_at(node.inputs, 1));
  node.inputs = std::move(*sources);
  node.lower = lower;
}

/// If all that a loop's body does with one of its states is to append a tensor, removes that step and returns the
/// tensor.
std::optional<std::string> remove_append(GraphProto& body, size_t state) {
  if (body.inputs.size() <= 2 + state || body.outputs.size() <= 1 + state) return std::nullopt;
  const std::string& before = body.inputs[2 + state].info.name;
  const std::string& after = body.outputs[1 + state].info.name;
  const auto is_involved = [&](const NodeProto& node) {
    return std::ranges::any_of(names_read(node),
                               [&](const std::string& name) { return name == before || name == after; });
  };
  const auto append = std::ranges::find_if(body.nodes, is_involved);
  if (std::ranges::count_if(body.nodes, is_involved) != 1 || append->op != "SequenceInsert" ||
      append->outputs != Names{after} || !name_at(append->inputs, 2).empty()) {
    return std::nullopt;
  }
  std::string item = name_at(append->inputs, 1);
  body.nodes.erase(append);
  return item;
}

/// A sequence that a loop fills from empty becomes one of its stacked outputs, which the returned nodes split again.
std::vector<NodeProto> stack_appended_items(NodeProto& loop, const std::set<std::string>& empty_sequences) {
  std::vector<NodeProto> splits;
  const Attribute* attribute = loop.find("body");
  if (attribute == nullptr || !attribute->graph || attribute->graph->outputs.size() != loop.outputs.size() + 1)
    return splits;
  GraphProto& body = *attribute->graph;
  for (size_t state = loop.outputs.size(); state-- > 0;) {
    const auto item =
        empty_sequences.contains(name_at(loop.inputs, 2 + state)) ? remove_append(body, state) : std::nullopt;
    if (!item) continue;
    const std::string sequence = loop.outputs[state];
    const auto erase = [&](auto& list, size_t first_state) { list.erase(list.begin() + first_state + state); };
    erase(loop.inputs, 2);
    erase(body.inputs, 2);
    erase(body.outputs, 1);
    erase(loop.outputs, 0);
    body.outputs.emplace_back().info.name = *item;
    loop.outputs.push_back(sequence + "/stacked");
    splits.push_back({{{{.name = "keepdims", .integers = {0}}}},
                      loop.name,
                      "SplitToSequence",
                      "",
                      {loop.outputs.back()},
                      {sequence}});
  }
  return splits;
}

void stack_in_loops(GraphProto& graph) {
  std::set<std::string> empty_sequences;
  std::vector<NodeProto> nodes;
  for (NodeProto& node : graph.nodes) {
    if (node.op == "SequenceEmpty" && !name_at(node.outputs, 0).empty()) empty_sequences.insert(node.outputs.front());
    const auto splits = node.op == "Loop" ? stack_appended_items(node, empty_sequences) : std::vector<NodeProto>();
    nodes.push_back(std::move(node));
    nodes.insert(nodes.end(), splits.begin(), splits.end());
  }
  graph.nodes = std::move(nodes);
}

/// The DynamicQuantizeLinear node whose three results these are.
const NodeProto* dynamic_quantizer(const Names& results, const Writers& writers) {
  const NodeProto* writer = writers.find(results.front());
  return writer != nullptr && writer->op == "DynamicQuantizeLinear" && writer->outputs == results ? writer : nullptr;
}

/// Mul(Cast(MatMulInteger(q, w, zero, w_zero)), Mul(scale, w_scale)), with q, scale and zero from one
/// DynamicQuantizeLinear of x, becomes one node that reads x, w, w_scale and w_zero. Likewise for ConvInteger.
void fuse_dynamic_chain(NodeProto& node, const Writers& writers) {
  for (const size_t side : {0, 1}) {
    const NodeProto* cast = writers.of_input(&node, side, "Cast");
    const NodeProto* scales = writers.of_input(&node, 1 - side, "Mul");
    const NodeProto* conv = writers.of_input(cast, 0, "ConvInteger");
    const NodeProto* sums = conv != nullptr ? conv : writers.of_input(cast, 0, "MatMulInteger");
    if (sums == nullptr || scales == nullptr || sums->lower != nullptr) continue;
    if (cast->integers("to").size() != 1 || find_data_type(cast->integer("to")) != DataType::Float32) continue;
    for (const size_t own : {0, 1}) {
      const NodeProto* quantizer = dynamic_quantizer(
          {name_at(sums->inputs, 0), name_at(scales->inputs, own), name_at(sums->inputs, 2)}, writers);
      if (quantizer == nullptr) continue;
      NodeProto fused = *sums;
      fused.inputs = {name_at(quantizer->inputs, 0), name_at(sums->inputs, 1), name_at(scales->inputs, 1 - own),
                      name_at(sums->inputs, 3)};
      fused.outputs = node.outputs;
      fused.lower = conv != nullptr ? lower_dynamic_quantize_conv : lower_dynamic_quantize_matmul;
      node = std::move(fused);
      return;
    }
  }
}

/// The same chain, after ONNX Runtime's optimiser has fused all but its first node.
void fuse_integer_to_float(NodeProto& node, const Writers& writers) {
  const auto input = [&](size_t index) { return name_at(node.inputs, index); };
  if (const NodeProto* quantizer = dynamic_quantizer({input(0), input(2), input(4)}, writers)) {
    node.inputs = {name_at(quantizer->inputs, 0), input(1), input(3), input(5), input(6)};
    node.lower = lower_dynamic_quantize_matmul;
  }
}

/// Opset 8's Scan works on a batch. That is a later Scan over the batch, whose body is a later Scan over the steps.
void nest_batched_scan(NodeProto& node) {
  if (node.inputs.empty() || !node.inputs.front().empty()) return;
  node.inputs.erase(node.inputs.begin());
  node.lower = lower_scan_steps;
  auto body = std::make_shared<GraphProto>();
  NodeProto& inner = body->nodes.emplace_back(node);
  for (Attribute& attribute : inner.attributes) {
    if (attribute.name == "directions") attribute.name = "scan_input_directions";
  }
  for (size_t i = 0; i < inner.inputs.size(); ++i) {
    body->inputs.emplace_back().info.name = inner.inputs[i] = fmt::format("{}/batch input {}", node.name, i);
  }
  for (size_t i = 0; i < inner.outputs.size(); ++i) {
    body->outputs.emplace_back().info.name = inner.outputs[i] = fmt::format("{}/batch output {}", node.name, i);
  }
  node.attributes = {{.name = "body", .graph = body},
                     {.name = "num_scan_inputs", .integers = {std::ssize(node.inputs)}}};
}

void rewrite_within(GraphProto& graph, int64_t opset, const Writers* outer) {
  stack_in_loops(graph);
  Writers writers{outer, {}};
  for (const ValueInfo& input : graph.inputs) writers.nodes[input.info.name] = nullptr;
  for (NodeProto& node : graph.nodes) {
    for (const Attribute& attribute : node.attributes) {
      if (attribute.graph) rewrite_within(*attribute.graph, opset, &writers);
    }
    bypass_sequence(node, writers);
    if (node.op == "Mul") fuse_dynamic_chain(node, writers);
    if (node.op == "com.microsoft.MatMulIntegerToFloat") fuse_integer_to_float(node, writers);
    if (node.op == "Scan" && opset < 9) nest_batched_scan(node);
    for (const std::string& name : node.outputs) writers.nodes[name] = &node;
  }
}

}  // namespace

void rewrite(GraphProto& graph, int64_t opset) { rewrite_within(graph, opset, nullptr); }

}  // namespace edgewise::onnx
