// Looking back from a node's inputs to the nodes that wrote them, as the rewrites do.
#pragma once

#include <string>
#include <unordered_map>

#include "formats/onnx/proto.h"

namespace edgewise::onnx {

/// Blank past the end of the list, as for an omitted operand.
inline std::string name_at(const Names& names, size_t index) { return index < names.size() ? names[index] : ""; }

/// The nodes met so far in one graph and in those around it, by their outputs.
class Writers {
 public:
  Writers(const GraphProto& graph, const Writers* outer);

  /// The node must stay where it is.
  void add(const NodeProto& node);
  /// Whether the name is this graph's own, and so hides any in the graphs around it.
  bool is_local(const std::string& name) const { return nodes_.contains(name); }
  /// A node whose inputs can be read here by their names. Null for an outer node if this graph has another tensor of
  /// such a name.
  const NodeProto* find(const std::string& name) const;
  /// The writer of one of a node's inputs, if it has this operator.
  const NodeProto* of_input(const NodeProto* node, size_t input, std::string_view op) const;

 private:
  const Writers* outer_;
  std::unordered_map<std::string, const NodeProto*> nodes_;  ///< Null for what no node has written yet.
};

}  // namespace edgewise::onnx
