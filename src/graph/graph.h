// A computation in Edgewise's own operators, with every shape known. One that was traced can take other shapes later.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/constant.h"
#include "graph/op.h"

namespace edgewise {

class ShapeTrace;
struct SourceNode;

using NodeId = int32_t;

struct GraphTensor {
  TensorType type;
  ConstantPtr constant;  ///< Null unless the values are known before the run.
  Extents extents;       ///< Its shape, if some length varies. Otherwise empty.
  Extents values;        ///< Those of a small integer tensor, if they follow from the trace's inputs. Otherwise empty.
};

struct Node {
  Op op;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  std::vector<const SourceNode*> origins;  ///< The model's own nodes that this one stands for.
  size_t scratch_bytes = 0;
  int64_t multiply_adds = 0;
  bool dynamic = false;  ///< Its outputs' types are known only once it has run. Such a node ends its graph.

  TensorId input(size_t index) const { return index < inputs.size() ? inputs[index] : kNoTensor; }
  TensorId output() const { return outputs.front(); }
};

struct Graph {
  std::vector<GraphTensor> tensors;
  std::vector<Node> nodes;  ///< In an order in which they can run.
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  std::shared_ptr<ShapeTrace> trace;  ///< Null if nothing varies.

  const TensorType& type(TensorId id) const { return tensors[id].type; }
  const Shape& shape(TensorId id) const { return tensors[id].type.shape; }
  bool is_constant(TensorId id) const { return id != kNoTensor && tensors[id].constant != nullptr; }
  bool varies(TensorId id) const { return id != kNoTensor && !tensors[id].extents.empty(); }
  /// Whether its attributes or the shape of an operand do.
  bool varies(const Node& node) const;
};

/// A constant's values, held for as long as this object lives.
class ConstantValues {
 public:
  explicit ConstantValues(const GraphTensor& tensor);
  const Tensor& operator*() const { return tensor_; }
  const Tensor* operator->() const { return &tensor_; }

 private:
  Bytes bytes_;
  Tensor tensor_;
};

/// Runs a node's reference kernel, unless there is nothing to compute.
void run_reference(const Node& node, const Operands& operands);

/// "node 'conv1' (CONV_2D)": the model's own words for a node, for messages.
std::string describe(const Node& node);
/// One line per node, for tests and debugging.
std::string to_string(const Graph& graph);

}  // namespace edgewise
