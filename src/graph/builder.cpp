#include "graph/builder.h"

#include <algorithm>

#include "graph/constant_folder.h"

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

  const bool all_constant =
      std::ranges::all_of(node.inputs, [&](auto id) { return id == kNoTensor || is_constant(id); });
  if (!all_constant || node.dynamic || node.op.uses_environment()) {
    return graph_.nodes.emplace_back(std::move(node)).outputs;
  }
  const std::vector<ConstantPtr> results = folder_.fold(graph_, node);
  for (size_t i = 0; i < results.size(); ++i) graph_.tensors[node.outputs[i]].constant = results[i];
  return node.outputs;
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

TensorId GraphBuilder::add_scalar(double value, const ElementType& element) {
  return add_numbers(element.with_shape({}), {&value, 1});
}

int64_t GraphBuilder::dimension(TensorId id, int64_t axis) const {
  return tensor(id).type.shape[resolve_axis(axis, rank(id))];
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
