#pragma once

#include <gmock/gmock.h>

#include "ops/compose.h"
#include "ops/linear.h"
#include "passes/passes.h"
#include "tests/support/test_graph.h"

namespace edgewise::testing {

using Names = std::vector<std::string>;

/// A graph that is built with random constants, then optimised and checked against what it computed before.
struct PassGraph : TestGraph {
  std::mt19937 random{7};
  void (*passes)(Graph&, ConstantFolder&) = optimize;

  TensorId input(Shape shape, const ElementType& element = DataType::Float32) {
    return add_input(element.with_shape(std::move(shape)));
  }
  TensorId constant(Shape shape, const ElementType& element = DataType::Float32) {
    return add_constant(random_tensor(element.with_shape(std::move(shape)), random));
  }
  TensorId operator()(UnaryKind kind, TensorId x, float alpha = 0, float beta = 0) {
    return unary(*this, kind, x, alpha, beta);
  }
  TensorId operator()(BinaryKind kind, TensorId a, TensorId b) { return binary(*this, kind, a, b); }
  TensorId operator()(BinaryKind kind, TensorId a, double b) { return binary_scalar(*this, kind, a, b); }
  TensorId relu(TensorId x) { return unary(*this, UnaryKind::Clip, x, 0, Clamp{}.max); }
  /// 3 by 3, keeping the image's size.
  static Conv same_conv() { return {Window(2, WindowAxis{3, 1, 1, 1, 1})}; }
  TensorId conv(TensorId x, int64_t channels) {
    return add(same_conv(), {x, constant({channels, 3, 3, dimension(x, -1)})});
  }

  /// Optimises for these outputs, expects them to keep their values, and returns the operators that are left.
  Names optimized(std::vector<TensorId> outputs, double tolerance = 0) {
    built.outputs = std::move(outputs);
    std::vector<Tensor> inputs;
    for (const TensorId id : built.inputs) inputs.push_back(random_tensor(type(id), random));
    const std::string original = to_string(built);
    const std::vector<Tensor> before = evaluate(built, inputs);
    passes(built, folder);
    const std::vector<Tensor> after = evaluate(built, inputs);
    for (size_t i = 0; i < before.size(); ++i) {
      EXPECT_LE(max_difference(before[i], after[i]), tolerance) << original << "became\n" << to_string(built);
    }
    return ops();
  }
};

}  // namespace edgewise::testing
