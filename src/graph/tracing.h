// Following extents through a node.
#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace edgewise {

/// Whether a tensor is small enough, and of a type, for its values to be followed as extents: shapes, axes, counters.
bool can_trace_values(const TensorType& type);

/// What an operator's `trace` reads and writes. Its shape rule has accepted the node, and will see it again for each
/// new set of shapes, so `trace` checks nothing.
class Tracing {
 public:
  Tracing(const Graph& graph, const Node& node) : graph_(graph), node_(node) {}

  size_t input_count() const { return node_.inputs.size(); }
  Extents shape(size_t input) const;
  DataType output_element() const { return graph_.type(node_.output()).element; }

  /// Declares the next output.
  void add_output(Extents shape) { outputs.push_back(std::move(shape)); }
  /// One output, with the shape of the first input.
  void keep_shape() { add_output(shape(0)); }
  /// One output, with the shape to which all inputs broadcast.
  void broadcast_inputs();

  /// An input's values, if they are constant or traced, and the output is such that its own could be.
  std::optional<Extents> values(size_t input) const;
  /// The same, repeated to the shape of the output.
  std::optional<Extents> broadcast_values(size_t input) const;
  /// For an operator whose output only repeats elements of the inputs from `first` up to `end`.
  void move_values(size_t first, size_t end);

  std::vector<Extents> outputs;
  std::optional<Extents> output_values;

 private:
  const Graph& graph_;
  const Node& node_;
};

/// Gives a small integer tensor whose values were worked out from extents. It has no inputs.
struct TracedIntegers {
  TensorType type;
  std::vector<int64_t> values;

  static constexpr std::string_view kName = "ShapeArithmetic";
  void infer(Inference& inference) const { inference.add_output(type.shape, type); }
  void run(const Operands& operands) const;
  bool operator==(const TracedIntegers&) const = default;
};

}  // namespace edgewise
