// Building small graphs and running them on the reference kernels.
#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "graph/builder.h"
#include "graph/constant_folder.h"

namespace edgewise::testing {

/// Stored values, converted to the element type.
Tensor make_tensor(TensorType type, const std::vector<double>& values);
Tensor floats(Shape shape, const std::vector<double>& values);
/// Floats from -1 to 1; integers over their whole range if they have up to 16 bits, else from -1000 to 1000.
Tensor random_tensor(TensorType type, std::mt19937& random);
std::vector<double> values_of(const Tensor& tensor);
/// The largest difference between stored values. Infinite if the types differ, or only one value is NaN.
double max_difference(const Tensor& a, const Tensor& b);

/// Runs the nodes in order, each on its reference kernel, into outputs that start as junk.
std::vector<Tensor> evaluate(const Graph& graph, const std::vector<Tensor>& inputs);
/// Runs one operator, after its shape rule.
std::vector<Tensor> run_op(const Op& op, const std::vector<Tensor>& inputs,
                           const std::vector<ElementType>& outputs = {});

/// The message of the Error that the action throws, or "no error".
std::string error_of(const std::function<void()>& action);

struct GraphStorage {
  Graph built;
  ConstantFolder folder;
};

/// A builder with a graph of its own.
struct TestGraph : GraphStorage, GraphBuilder {
  TestGraph() : GraphBuilder(built, folder) {}
  /// The operators' names, in order.
  std::vector<std::string> ops() const;
};

}  // namespace edgewise::testing
