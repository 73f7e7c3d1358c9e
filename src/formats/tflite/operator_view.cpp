#include "formats/tflite/operator_view.h"

#include <utility>

#include "formats/tflite/tensors.h"
#include "ops/compose.h"
#include "ops/convert.h"
#include "ops/movement.h"
#include "ops/variable.h"

namespace edgewise::tflite {
namespace {

ElementType supported_element(const TfliteTensor& tensor) {
  const std::optional<ElementType> element = element_of(tensor);
  if (!element) fail(ErrorKind::Unsupported, "{}", refusal_of(tensor));
  return *element;
}

/// TFLite's kernels ignore a quantisation on integers of more than 16 bits.
ElementType arithmetic_type(const ElementType& type) {
  if (type.element == DataType::Float16) return DataType::Float32;
  return size_of(type.element) > 2 ? type.element : type;
}

}  // namespace

const TfliteTensor& OperatorView::tensor(const std::vector<TensorId>& ids, size_t index, std::string_view role) const {
  require(index < ids.size() && ids[index] != kNoTensor, "{} {} is missing", role, index);
  return model_.graphs[graph_].tensors[ids[index]];
}

ElementType OperatorView::output(size_t index) const { return supported_element(tensor(op_.outputs, index, "output")); }

ElementType OperatorView::result() const { return arithmetic_type(output()); }

std::optional<Shape> OperatorView::fixed_output_shape(size_t index) const {
  const TfliteTensor& declared = tensor(op_.outputs, index, "output");
  if (std::ranges::count(declared.shape_signature, -1) > 0 || (declared.shape.empty() && !declared.has_rank)) {
    return std::nullopt;
  }
  return declared.shape;
}

Quantization OperatorView::intermediate(size_t index) const {
  Quantization result = supported_element(tensor(op_.intermediates, index, "intermediate")).quantization;
  require(result.scales.size() == 1, "intermediate {} needs one scale", index);
  validate({DataType::Int16, {}, result});
  return result;
}

uint8_t OperatorView::mode(std::string_view name, uint8_t last) const {
  require_supported(options.mode <= last, "{} {} is not supported", name, options.mode);
  return options.mode;
}

DataType OperatorView::index_type(std::string_view name, size_t index) const {
  const DataType element = output(index).element;
  require(options.mode == 0 || static_cast<TfliteType>(options.mode) == tflite_type_of(element),
          "its {} is type {}, but output {} is declared as {}", name, options.mode, index, element);
  return element;
}

void OperatorView::check_count(std::string_view name, size_t actual) const {
  require(options.count == 0 || std::cmp_equal(options.count, actual), "its {} is {}, but it has {} parts", name,
          options.count, actual);
}

Clamp OperatorView::clamp() const {
  switch (options.activation) {
    case Activation::None:
      return {};
    case Activation::Relu:
      return {.min = 0};
    case Activation::ReluN1To1:
      return {-1, 1};
    case Activation::Relu6:
      return {0, 6};
    default:
      fail(ErrorKind::Unsupported, "fused activation {} is not supported here", static_cast<int>(options.activation));
  }
}

TensorId OperatorView::read_state(Lowering& graph, size_t input, Shape shape) const {
  if (graph.has_input(input)) return reshape(graph, graph.input(input), shape);
  const TensorType type = supported_element(tensor(op_.inputs, input, "input")).with_shape(std::move(shape));
  return graph.add(ReadVariable{variable_number(graph_, op_.inputs[input]), type, ReadVariable::Mismatch::Restart}, {});
}

void OperatorView::write_state(Lowering& graph, size_t input, TensorId value) const {
  if (!graph.has_input(input)) graph.add_many(WriteVariable{variable_number(graph_, op_.inputs[input])}, {value});
}

int64_t OperatorView::own_variable() const {
  tensor(op_.outputs, 0, "output");
  return variable_number(graph_, op_.outputs[0]);
}

const TfliteGraph& OperatorView::nested(int32_t index) const {
  require(index > 0 && index < std::ssize(model_.graphs), "graph {} cannot be nested", index);
  return model_.graphs[index];
}

const TensorType& current_type(const GraphBuilder& graph, TensorId x) { return graph.graph().type(x); }

TensorId operand(Lowering& graph, size_t index) {
  const TensorId x = graph.input(index);
  const ElementType type = arithmetic_type(graph.element_type(x));
  return type.element == graph.element(x) ? reinterpret(graph, x, type) : cast(graph, x, type.element);
}

TensorId reinterpret(GraphBuilder& graph, TensorId x, const ElementType& element) {
  return graph.element_type(x) == element ? x : reshape(graph, x, graph.extents(x), element);
}

TensorId unquantized(GraphBuilder& graph, TensorId x) { return reinterpret(graph, x, graph.element(x)); }

TensorId as_float(GraphBuilder& graph, TensorId x) {
  if (x == kNoTensor) return x;
  return is_quantized(current_type(graph, x)) ? graph.add(Dequantize{}, {x}) : cast(graph, x, DataType::Float32);
}

TensorId steps_of(GraphBuilder& graph, TensorId x) {
  const int32_t zero_point = graph.element_type(x).quantization.zero_point();
  const TensorId stored = cast(graph, unquantized(graph, x), DataType::Int32);
  return zero_point != 0 ? binary_scalar(graph, BinaryKind::Sub, stored, zero_point) : stored;
}

TensorId quantize_steps(GraphBuilder& graph, TensorId sums, TensorId x, const ElementType& output) {
  const ElementType steps(DataType::Int32, {{graph.element_type(x).quantization.scale()}, {0}});
  return graph.add(Quantize{}, {graph.add(Dequantize{}, {reinterpret(graph, sums, steps)})}, output);
}

TensorId complex_part(GraphBuilder& graph, TensorId x, int part) {
  require(graph.element(x) == DataType::Complex64, "expected complex values, got {}", graph.type(x));
  const TensorId pairs = graph.add(Reshape{{graph.size(x), 2}}, {x}, DataType::Float32);
  return reshape(graph, slice(graph, pairs, 1, part, 1), graph.shape(x));
}

TensorId filled_with(GraphBuilder& graph, double value, const TensorType& type) {
  return broadcast(graph, graph.add_scalar(value, type), type.shape);
}

TensorId iota_along(GraphBuilder& graph, int axis, int rank, Extent count, DataType element) {
  Extents shape(rank, 1);
  shape[axis] = count;
  return reshape(graph, iota(graph, count, element), shape);
}

void refuse_inputs(const Lowering& graph, size_t first, size_t count, std::string_view circumstance) {
  for (size_t i = first; i < first + count; ++i) {
    require_supported(!graph.has_input(i), "input {} is not supported {}", i, circumstance);
  }
}

Extents shape_of_rank(const GraphBuilder& graph, TensorId x, int rank) {
  require(graph.rank(x) == rank, "expected {} dimensions, got {}", rank, current_type(graph, x));
  return graph.extents(x);
}

}  // namespace edgewise::tflite
