#include "graph/builder.h"

#include <algorithm>

#include "graph/constant_folder.h"
#include "graph/tracing.h"

namespace edgewise {

TensorId GraphBuilder::add(Op op, std::vector<TensorId> inputs) {
  return add_many(std::move(op), std::move(inputs)).front();
}

TensorId GraphBuilder::add(Op op, std::vector<TensorId> inputs, const ElementType& output) {
  return add_many(std::move(op), std::move(inputs), {&output, 1}).front();
}

std::vector<TensorId> GraphBuilder::add_many(Op op, std::vector<TensorId> inputs,
                                             std::span<const ElementType> outputs) {
  require(graph_.nodes.empty() || !graph_.nodes.back().dynamic, "a node follows one with outputs of unknown shape");
  std::vector<const TensorType*> input_types;
  input_types.reserve(inputs.size());
  for (const TensorId id : inputs) input_types.push_back(id == kNoTensor ? nullptr : &tensor(id).type);
  Inference inference(input_types, outputs);
  op.infer(inference);

  Node node{std::move(op), std::move(inputs), {}, origins_, inference.scratch_bytes, inference.multiply_adds};
  node.dynamic = inference.dynamic;
  for (TensorType& type : inference.outputs) node.outputs.push_back(add_tensor({std::move(type), nullptr}));

  if (!node.dynamic && meets_extents(node)) {
    if (const std::optional<Extents> values = trace(node)) return {add_extents(graph_.type(node.output()), *values)};
    return graph_.nodes.emplace_back(std::move(node)).outputs;
  }
  const bool all_constant =
      std::ranges::all_of(node.inputs, [&](auto id) { return id == kNoTensor || is_constant(id); });
  if (!all_constant || node.dynamic || node.op.uses_environment()) {
    return graph_.nodes.emplace_back(std::move(node)).outputs;
  }
  const std::vector<ConstantPtr> results = folder_.fold(graph_, node);
  for (size_t i = 0; i < results.size(); ++i) graph_.tensors[node.outputs[i]].constant = results[i];
  return node.outputs;
}

bool GraphBuilder::meets_extents(const Node& node) const {
  return node.op.variation() != nullptr || std::ranges::any_of(node.inputs, [&](TensorId id) {
           return graph_.varies(id) || (id != kNoTensor && !graph_.tensors[id].values.empty());
         });
}

std::optional<Extents> GraphBuilder::trace(const Node& node) {
  Tracing tracing(graph_, node);
  if (const Op::Variation* variation = node.op.variation()) {
    tracing.add_output(variation->output);
  } else if (!node.outputs.empty() && !node.op.trace(tracing)) {
    for (const TensorId id : node.inputs) {
      if (id != kNoTensor) fixed_type(id);
    }
  }
  for (size_t i = 0; i < tracing.outputs.size(); ++i) {
    GraphTensor& output = graph_.tensors[node.outputs[i]];
    require(tracing.outputs[i].current() == output.type.shape, "{} traces {} as {}", node.op.name(), output.type,
            tracing.outputs[i]);
    if (tracing.outputs[i].varies()) output.extents = std::move(tracing.outputs[i]);
  }
  return std::move(tracing.output_values);
}

TensorId GraphBuilder::add_input(TensorType type) {
  return graph_.inputs.emplace_back(add_tensor({std::move(type), nullptr}));
}

TensorId GraphBuilder::add_constant(TensorType type, ConstantPtr values) {
  return add_tensor({std::move(type), std::move(values)});
}

TensorId GraphBuilder::add_constant(const Tensor& values) {
  return add_constant(values.type(), Constant::stored(Bytes::copy_of(values.data(), values.byte_size())));
}

TensorId GraphBuilder::add_numbers(TensorType type, std::span<const double> values) {
  Tensor result(std::move(type));
  require(result.size() == std::ssize(values), "{} values cannot fill {}", values.size(), result.type());
  for (int64_t i = 0; i < result.size(); ++i) store_number(result, i, values[i]);
  return add_constant(result);
}

TensorId GraphBuilder::add_integers(TensorType type, std::span<const int64_t> values) {
  Tensor result(std::move(type));
  require(result.size() == std::ssize(values), "{} values cannot fill {}", values.size(), result.type());
  visit_type(result.element(), [&]<typename T>(T) {
    std::ranges::transform(values, result.data<T>(), [](int64_t value) { return static_cast<T>(value); });
  });
  return add_constant(result);
}

TensorId GraphBuilder::add_extents(TensorType type, const Extents& values) {
  if (!values.varies()) return add_integers(std::move(type), values.current());
  for (const Extent value : values) {
    const bool fits = type.element == DataType::Int64 || (value >= INT32_MIN && value <= INT32_MAX);
    if (value.varies() && !(fits && can_trace_values(type))) value.pin();
    require(fits, "{} does not fit {}", value, type.element);
  }
  const auto make = [type](const Shape& numbers) { return TracedIntegers{type, numbers}; };
  const TensorId id = add(Op::varying({values, type.shape, make}), {});
  graph_.tensors[id].values = values;
  return id;
}

TensorId GraphBuilder::add_scalar(double value, const ElementType& element) {
  return add_numbers(element.with_shape({}), {&value, 1});
}

Extents GraphBuilder::extents(TensorId id) const {
  return graph_.varies(id) ? tensor(id).extents : Extents(tensor(id).type.shape);
}

Extent GraphBuilder::extent(TensorId id, int64_t axis) const {
  const int resolved = resolve_axis(axis, rank(id));
  return graph_.varies(id) ? tensor(id).extents[resolved] : Extent(tensor(id).type.shape[resolved]);
}

Extent GraphBuilder::count(TensorId id) const {
  return graph_.varies(id) ? tensor(id).extents.product() : Extent(tensor(id).type.size());
}

bool GraphBuilder::same_type(TensorId a, TensorId b) const {
  return tensor(a).type == tensor(b).type && tensor(a).extents.is(tensor(b).extents);
}

const TensorType& GraphBuilder::fixed_type(TensorId id) const {
  for (const Extent length : tensor(id).extents) {
    if (length.varies()) length.pin();
  }
  return tensor(id).type;
}

std::optional<double> GraphBuilder::scalar_value(TensorId id) const {
  if (!is_constant(id) || size(id) != 1) return std::nullopt;
  const ConstantValues values(tensor(id));
  return (number_at(*values, 0) - values->quantization().zero_point()) * values->quantization().scale();
}

const GraphTensor& GraphBuilder::tensor(TensorId id) const {
  require(id != kNoTensor, "a required input is missing");
  return graph_.tensors[id];
}

TensorId GraphBuilder::add_tensor(GraphTensor tensor) {
  validate(tensor.type);
  graph_.tensors.push_back(std::move(tensor));
  return static_cast<TensorId>(graph_.tensors.size() - 1);
}

}  // namespace edgewise
