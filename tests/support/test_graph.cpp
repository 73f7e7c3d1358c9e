#include "tests/support/test_graph.h"

#include <cmath>
#include <cstring>
#include <limits>

namespace edgewise::testing {

Tensor make_tensor(TensorType type, const std::vector<double>& values) {
  Tensor tensor(std::move(type));
  require(tensor.size() == std::ssize(values), "{} values cannot fill {}", values.size(), tensor.type());
  for (int64_t i = 0; i < tensor.size(); ++i) store_number(tensor, i, values[i]);
  return tensor;
}

Tensor floats(Shape shape, const std::vector<double>& values) {
  return make_tensor({DataType::Float32, std::move(shape)}, values);
}

Tensor random_tensor(TensorType type, std::mt19937& random) {
  Tensor tensor(std::move(type));
  visit_type(tensor.element(), [&]<typename T>(T) {
    T* values = tensor.data<T>();
    for (int64_t i = 0, size = tensor.size(); i < size; ++i) {
      const auto bits = static_cast<uint32_t>(random());
      if constexpr (std::is_same_v<T, bool>) {
        values[i] = bits % 2 == 1;
      } else if constexpr (std::is_integral_v<T>) {
        values[i] = static_cast<T>(sizeof(T) <= 2 ? bits : int64_t{bits % 2001} - (std::is_signed_v<T> ? 1000 : 0));
      } else {
        values[i] = static_cast<T>(static_cast<float>(bits >> 8) * 0x1p-23F - 1);
      }
    }
  });
  return tensor;
}

std::vector<double> values_of(const Tensor& tensor) {
  std::vector<double> values(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) values[i] = number_at(tensor, i);
  return values;
}

double max_difference(const Tensor& a, const Tensor& b) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (a.type() != b.type()) return kInfinity;
  double worst = 0;
  for (int64_t i = 0; i < a.size(); ++i) {
    const double x = number_at(a, i);
    const double y = number_at(b, i);
    if (std::isnan(x) != std::isnan(y)) return kInfinity;
    if (x != y && !std::isnan(x)) worst = std::max(worst, std::abs(x - y));
  }
  return worst;
}

std::vector<Tensor> evaluate(const Graph& graph, const std::vector<Tensor>& inputs) {
  std::vector<Tensor> tensors(graph.tensors.size());
  for (size_t i = 0; i < graph.inputs.size(); ++i) tensors[graph.inputs[i]] = inputs.at(i);
  const auto read = [&](TensorId id) -> const Tensor* {
    if (graph.is_constant(id)) tensors[id] = *ConstantValues(graph.tensors[id]);
    return id == kNoTensor ? nullptr : &tensors[id];
  };
  for (const Node& node : graph.nodes) {
    std::vector<const Tensor*> sources;
    std::vector<Tensor*> targets;
    for (const TensorId id : node.inputs) sources.push_back(read(id));
    for (const TensorId id : node.outputs) {
      tensors[id].reset(graph.type(id));
      std::memset(tensors[id].data(), 0x5b, tensors[id].byte_size());
      targets.push_back(&tensors[id]);
    }
    run_reference(node, {sources, targets, allocate(node.scratch_bytes).get()});
  }
  std::vector<Tensor> outputs;
  for (const TensorId id : graph.outputs) outputs.push_back(*read(id));
  return outputs;
}

std::vector<Tensor> run_op(const Op& op, const std::vector<Tensor>& inputs, const std::vector<ElementType>& outputs) {
  TestGraph graph;
  for (const Tensor& input : inputs) graph.add_input(input.type());
  graph.built.outputs = graph.add_many(op, graph.built.inputs, outputs);
  return evaluate(graph.built, inputs);
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::vector<std::string> TestGraph::ops() const {
  std::vector<std::string> names;
  for (const Node& node : built.nodes) names.emplace_back(node.op.name());
  return names;
}

}  // namespace edgewise::testing
