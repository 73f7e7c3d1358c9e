// Models that belong to no format: each node is given by its lowering.
#pragma once

#include <gmock/gmock.h>

#include "graph/lowering.h"
#include "ops/compose.h"
#include "ops/linear.h"
#include "runtime/runner.h"
#include "tests/support/test_graph.h"

namespace edgewise::testing {

class Runtime : public ::testing::Test {
 protected:
  using Lower = std::function<TensorId(Lowering&)>;

  Runtime() { source.graphs.emplace_back(); }

  TensorId tensor(const std::string& name, const TensorType& type = {}, ConstantPtr constant = nullptr) {
    source.graphs.back().tensors.push_back({{name, type}, std::nullopt, std::move(constant)});
    return static_cast<TensorId>(source.graphs.back().tensors.size() - 1);
  }
  TensorId input(const std::string& name, const TensorType& type) {
    return source.graphs.back().inputs.emplace_back(tensor(name, type));
  }
  TensorId constant(const Tensor& values) {
    return tensor("weights", values.type(), Constant::stored(Bytes::copy_of(values.data(), values.byte_size())));
  }
  /// The last node's output is the graph's. Without a lowering, the operator is unknown.
  TensorId node(const std::string& name, std::vector<TensorId> inputs, const Lower& lower = nullptr) {
    SourceNode added{name, name, std::move(inputs), {tensor(name)}};
    if (lower) added.lower = [lower](Lowering& l) { l.set_output(lower(l)); };
    source.graphs.back().outputs = added.outputs;
    return source.graphs.back().nodes.emplace_back(added).outputs.front();
  }
  TensorId scaled(const std::string& name, TensorId x, double factor) {
    return node(name, {x}, [=](Lowering& l) { return binary_scalar(l, BinaryKind::Mul, l.input(0), factor); });
  }
  /// A dense layer whose weights have to be transposed and scaled first.
  void build_dense(int64_t size) {
    const TensorId weights = constant(random_tensor({DataType::Float32, {size, size}}, random));
    node("dense", {input("x", {DataType::Float32, {-1, size}}), weights}, [](Lowering& l) {
      return l.add(Dense{}, {l.input(0), binary_scalar(l, BinaryKind::Mul, transpose(l, l.input(1), {1, 0}), 0.5)});
    });
  }

  std::shared_ptr<const LoadedModel> load() { return std::make_shared<LoadedModel>("m", Bytes(), source); }
  static std::vector<double> run(Runner& runner, const std::vector<Tensor>& inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) runner.set_input(i, inputs[i]);
    runner.run();
    return values_of(runner.output(0));
  }
  static Tensor integer(double value) { return make_tensor({DataType::Int32, {}}, {value}); }

  SourceModel source;
  std::mt19937 random;
};

}  // namespace edgewise::testing
