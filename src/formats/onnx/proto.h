// The parts of onnx.proto that matter for inference, as plain structures.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/onnx/attributes.h"

namespace edgewise::onnx {

class NodeLowering;
using Lower = void(NodeLowering& node);

/// A blank name stands for an omitted input or output.
using Names = std::vector<std::string>;
/// Versions by domain. The default domain is blank.
using Opsets = std::map<std::string, int64_t>;

struct NodeProto : Attributes {
  std::string name;
  std::string op;  ///< "op_type" in the default domain, else "domain.op_type".
  std::string overload;
  Names inputs;
  Names outputs;
  Lower* lower = nullptr;  ///< Set by a rewrite that gave the node other inputs than its operator has.
};

struct ValueInfo {
  TensorInfo info{.has_shape = false};
  int64_t code = 0;       ///< TensorProto.DataType, or 0 if the value is no tensor or its type is not given.
  int64_t item_code = 0;  ///< The same for the items of a sequence.
};

struct GraphProto {
  std::string name;
  std::string description;
  std::vector<NodeProto> nodes;  ///< In an order in which they can run.
  std::map<std::string, StoredTensor> initializers;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> initialized_inputs;  ///< Those that have an initialiser, which `inputs` leaves out.
  std::vector<ValueInfo> outputs;
  std::vector<ValueInfo> annotations;
  Names outer_names;  ///< What it reads from the graphs around it.
};

struct FunctionProto {
  GraphProto body;
  Attributes defaults;
  Opsets opsets;
};

struct ModelProto {
  int64_t ir_version = 0;
  GraphProto graph;
  Opsets opsets;
  std::map<std::pair<std::string, std::string>, FunctionProto> functions;  ///< By operator and overload.
  std::map<std::string, Bytes> metadata;
  std::map<std::string, std::string> properties;
};

/// Tensors keep referring to the file.
ModelProto parse_model(const Bytes& file);

/// A node's inputs, and what its nested graphs read from around it.
Names names_read(const NodeProto& node);
/// Puts the nodes in an order in which they can run, and finds the outer names. Throws on a cycle.
void sort_nodes(GraphProto& graph);

}  // namespace edgewise::onnx
