// A model as its file describes it, in a form that hides the format. Readers in formats/ fill it.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "edgewise/encoded_value.h"
#include "graph/constant.h"
#include "graph/graph.h"

namespace edgewise {

class Lowering;

struct SourceTensor {
  /// Binding for graph inputs and constants. For other tensors it is what the file claims, and only reported.
  TensorInfo info;
  /// The shape that an input starts with, if the file gives one beside its free dimensions.
  std::optional<Shape> initial_shape;
  /// Holds exactly `info.type.byte_size()` bytes.
  ConstantPtr constant;
  /// For state that lasts from run to run: the number of the session's variable that holds it.
  std::optional<int64_t> variable;
};

/// One of the model's own nodes. Tensors are indices into its graph's list, or kNoTensor.
struct SourceNode {
  std::string name;
  std::string op;  ///< The format's name for the operator.
  /// Includes whatever a nested graph captures from around it.
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  /// Expresses the node in Edgewise's operators. Called once per class of input shapes, on any thread.
  /// Empty for an unknown operator, which is an error only if the node is needed and nothing else can run it.
  std::function<void(Lowering&)> lower;
  Bytes options;                  ///< What a custom operator is given.
  std::vector<size_t> subgraphs;  ///< The nested graphs that it may run.
  bool has_side_effects = false;  ///< It runs even if nothing reads its outputs.
};

struct SourceGraph {
  std::string name;
  std::vector<SourceTensor> tensors;
  std::vector<SourceNode> nodes;  ///< In an order in which they can run.
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
};

struct SourceSignature {
  struct Port {
    std::string name;
    TensorId tensor;
  };
  std::string name;
  size_t graph = 0;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

struct SourceModel {
  std::string format;               ///< "TFLite" or "ONNX", for reports.
  std::vector<SourceGraph> graphs;  ///< The first is the main graph.
  std::vector<SourceSignature> signatures;
  std::vector<size_t> initializers;  ///< Graphs without inputs that give the state its initial values.
  std::map<std::string, Bytes> metadata;
  /// Facts from the file's header, such as "producer_name" and "description".
  std::map<std::string, std::string> properties;
  std::vector<EncodedValue> encoded;    ///< The main graph's inputs and outputs that are no tensors of numbers.
  std::vector<TensorInfo> overridable;  ///< Constants of the main graph that the file lets a caller feed.
};

/// Throws unless every index is in range, and every tensor is written once and before it is read.
void validate(const SourceModel& model);

/// "node 'conv1' (CONV_2D)"
std::string describe(const SourceNode& node);

}  // namespace edgewise
