#include "formats/onnx/rewrites.h"

#include "formats/onnx/lower/lowerings.h"
#include "formats/onnx/writers.h"

namespace edgewise::onnx {
namespace {

/// Whether a node has nothing but what a rewrite knows of. Any other is left for its lowering to refuse.
bool is_plain(const NodeProto* node, size_t most_inputs, std::initializer_list<std::string_view> attributes = {}) {
  return node != nullptr && node->inputs.size() <= most_inputs && node->has_only(attributes);
}

/// The DynamicQuantizeLinear node whose three results these are.
const NodeProto* dynamic_quantizer(const Names& results, const Writers& writers) {
  const NodeProto* writer = writers.find(results.front());
  return is_plain(writer, 1) && writer->op == "DynamicQuantizeLinear" && writer->outputs == results ? writer : nullptr;
}

/// Mul(Cast(MatMulInteger(q, w, zero, w_zero)), Mul(scale, w_scale)), with q, scale and zero from one
/// DynamicQuantizeLinear of x, becomes one node that reads x, w, w_scale and w_zero. Likewise for ConvInteger, whose
/// sums may first have an integer bias added: the node then also reads that bias and the product of the scales.
void fuse_dynamic_chain(NodeProto& node, const Writers& writers) {
  for (const size_t side : {0, 1}) {
    const NodeProto* cast = writers.of_input(&node, side, "Cast");
    const NodeProto* scales = writers.of_input(&node, 1 - side, "Mul");
    const NodeProto* biased = writers.of_input(cast, 0, "Add");
    const NodeProto* conv = writers.of_input(is_plain(biased, 2) ? biased : cast, 0, "ConvInteger");
    const NodeProto* sums = conv != nullptr ? conv : writers.of_input(cast, 0, "MatMulInteger");
    if (sums == nullptr || sums->lower != nullptr || sums->inputs.size() > 4 || !is_plain(scales, 2) ||
        !is_plain(cast, 1, {"to", "saturate", "round_mode"})) {
      continue;
    }
    if (cast->integers("to").size() != 1 || find_data_type(cast->integer("to")) != DataType::Float32) continue;
    for (const size_t own : {0, 1}) {
      const NodeProto* quantizer = dynamic_quantizer(
          {name_at(sums->inputs, 0), name_at(scales->inputs, own), name_at(sums->inputs, 2)}, writers);
      if (quantizer == nullptr) continue;
      NodeProto fused = *sums;
      fused.inputs = {name_at(quantizer->inputs, 0), name_at(sums->inputs, 1), name_at(scales->inputs, 1 - own),
                      name_at(sums->inputs, 3)};
      if (biased != nullptr)
        fused.inputs.insert(fused.inputs.end(), {name_at(biased->inputs, 1), node.inputs[1 - side]});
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
  Writers writers(graph, outer);
  for (NodeProto& node : graph.nodes) {
    for (const Attribute& attribute : node.attributes) {
      if (attribute.graph) rewrite_within(*attribute.graph, opset, &writers);
    }
    if (node.op == "Mul" && is_plain(&node, 2)) fuse_dynamic_chain(node, writers);
    if (node.op == "com.microsoft.MatMulIntegerToFloat" && is_plain(&node, 7)) fuse_integer_to_float(node, writers);
    if (node.op == "Scan" && opset < 9) nest_batched_scan(node);
    writers.add(node);
  }
}

}  // namespace

void rewrite(GraphProto& graph, int64_t opset) { rewrite_within(graph, opset, nullptr); }

}  // namespace edgewise::onnx
