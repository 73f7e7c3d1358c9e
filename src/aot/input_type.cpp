#include "aot/input_type.h"

#include <algorithm>

#include "ops/checks.h"
#include "ops/convert.h"
#include "ops/movement.h"

namespace edgewise::aot {
namespace {

Node* only_reader(Graph& graph, TensorId id) {
  const auto reads = [&](const Node& node) { return std::ranges::count(node.inputs, id) > 0; };
  const bool is_only = std::ranges::count_if(graph.nodes, reads) == 1 && std::ranges::count(graph.outputs, id) == 0;
  return is_only ? &*std::ranges::find_if(graph.nodes, reads) : nullptr;
}

ElementType with_sign(ElementType type, DataType element) {
  if (type.element != element) type.quantization.zero_points[0] += element == DataType::UInt8 ? 128 : -128;
  type.element = element;
  return type;
}

bool is_plainly_8_bit(const TensorType& type) { return is_8_bit(type.element) && type.quantization.scales.size() == 1; }

}  // namespace

void change_input_type(Graph& graph, size_t index, const std::string& name, DataType element) {
  const TensorId input = graph.inputs[index];
  const TensorType own = graph.type(input);
  if (is_plainly_8_bit(own) && own.element != element) {
    graph.inputs[index] = static_cast<TensorId>(graph.tensors.size());
    graph.tensors.push_back({with_sign(own, element).with_shape(own.shape)});
    graph.nodes.insert(graph.nodes.begin(), {Quantize{}, {graph.inputs[index]}, {input}});
  }
  if (!is_real(own.element)) return;
  std::vector<TensorId> floats = {input};
  Node* reader = only_reader(graph, input);
  while (reader != nullptr && (reader->op.as<Reshape>() != nullptr || reader->op.as<Transpose>() != nullptr))
    reader = only_reader(graph, floats.emplace_back(reader->output()));
  require_input(
      reader != nullptr && reader->op.as<Quantize>() != nullptr && is_plainly_8_bit(graph.type(reader->output())),
      "input '{}' cannot be {}, since the model does not start by quantising it; `edgewise quantize` makes one that "
      "does",
      name, element);
  const TensorType quantized = graph.type(reader->output());
  for (const TensorId id : floats) graph.tensors[id].type = with_sign(quantized, element).with_shape(graph.shape(id));
  if (quantized.element == element) reader->op = Reshape{quantized.shape};
}

Tensor converted(const Tensor& values, const TensorType& type) {
  if (values.element() == type.element) return values;
  Tensor result(type);
  const Tensor* const inputs[] = {&values};
  Tensor* const outputs[] = {&result};
  (is_real(type.element) ? Op(Dequantize{}) : Op(Quantize{})).run({.inputs = inputs, .outputs = outputs});
  return result;
}

}  // namespace edgewise::aot
