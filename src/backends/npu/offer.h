// What Npu notes in its whole nodes, since a vendor's delegate must see TFLite's own operators, unfused.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backends/whole_node.h"
#include "formats/tflite/tflite_model.h"

namespace edgewise::npu {

/// What a delegate is shown. Every shape is known, and what has been computed already is a constant.
struct Offer {
  tflite::TfliteGraph graph;
  std::map<std::string, Bytes> metadata;
};

/// One of a .tflite file's nodes or, for another format, one of Edgewise's as the writer gives it.
struct OfferedNode {
  std::shared_ptr<const Offer> offer;
  /// Indices in the offer. The tensors are the node's own, in its order.
  std::vector<int> operators;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  std::optional<std::string> refusal;
};

/// Null unless it is a WholeNode.
inline const OfferedNode* as_offered(const Node& node) {
  const auto* whole = node.op.as<WholeNode>();
  return whole != nullptr ? std::any_cast<OfferedNode>(&whole->notes) : nullptr;
}

}  // namespace edgewise::npu
