#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace edgewise {

class ConstantFolder;

/// Appends to a graph. Each node is checked by its shape rule as it is added, and folded if its inputs are constant.
/// Where extents vary, they are followed through the node.
class GraphBuilder {
 public:
  GraphBuilder(Graph& graph, ConstantFolder& folder) : graph_(graph), folder_(folder) {}

  /// Adds a node and returns its first output.
  TensorId add(Op op, std::vector<TensorId> inputs);
  /// The same, asking for the output's element type and quantisation.
  TensorId add(Op op, std::vector<TensorId> inputs, const ElementType& output);
  /// Adds a node and returns all its outputs.
  std::vector<TensorId> add_many(Op op, std::vector<TensorId> inputs, std::span<const ElementType> outputs = {});

  TensorId add_input(TensorType type);
  TensorId add_constant(TensorType type, ConstantPtr values);
  TensorId add_constant(const Tensor& values);
  /// The numbers are stored as they are, converted to the element type but not quantised.
  TensorId add_numbers(TensorType type, std::span<const double> values);
  TensorId add_integers(TensorType type, std::span<const int64_t> values);
  /// A constant, unless some value varies.
  TensorId add_extents(TensorType type, const Extents& values);
  TensorId add_scalar(double value, const ElementType& element = DataType::Float32);

  // These return by value, since adding to the graph moves its tensors. They throw on kNoTensor.
  DataType element(TensorId id) const { return tensor(id).type.element; }
  ElementType element_type(TensorId id) const { return tensor(id).type; }
  int rank(TensorId id) const { return tensor(id).type.rank(); }
  Extents extents(TensorId id) const;
  /// `axis` may count from the end.
  Extent extent(TensorId id, int64_t axis) const;
  /// The number of elements.
  Extent count(TensorId id) const;
  /// Whether two tensors have one type for all shapes.
  bool same_type(TensorId a, TensorId b) const;

  // The same as plain numbers. They throw Pinned for a length that varies.
  TensorType type(TensorId id) const { return fixed_type(id); }
  Shape shape(TensorId id) const { return fixed_type(id).shape; }
  int64_t size(TensorId id) const { return count(id); }
  int64_t dimension(TensorId id, int64_t axis) const { return extent(id, axis); }

  bool is_constant(TensorId id) const { return graph_.is_constant(id); }
  /// The value of a constant with one element, dequantised.
  std::optional<double> scalar_value(TensorId id) const;

  /// Its shapes are those being traced, so nothing that a result depends on may be decided by them.
  const Graph& graph() const { return graph_; }
  /// Nodes added from now on stand for these nodes of the model.
  void set_origins(std::vector<const SourceNode*> origins) { origins_ = std::move(origins); }

 protected:
  const GraphTensor& tensor(TensorId id) const;
  TensorId add_tensor(GraphTensor tensor);

  Graph& graph_;
  ConstantFolder& folder_;
  std::vector<const SourceNode*> origins_;

 private:
  const TensorType& fixed_type(TensorId id) const;
  bool meets_extents(const Node& node) const;
  /// Gives the node's outputs their extents. Returns its values, if they follow from extents too.
  std::optional<Extents> trace(const Node& node);
};

}  // namespace edgewise
