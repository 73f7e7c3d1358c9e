// Nodes that are kept from the passes, since a vendor's delegate must see TFLite's own operators, unfused.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/tflite/tflite_model.h"

namespace edgewise::npu {

/// What a delegate is shown. Every shape is known, and what has been computed already is a constant.
struct Offer {
  tflite::TfliteGraph graph;
  std::map<std::string, Bytes> metadata;
};

/// One of a .tflite file's nodes or, for another format, one of Edgewise's as the writer gives it.
/// Constants are not among its inputs.
struct Original {
  /// The same in Edgewise's operators. Null for a vendor's custom operator.
  std::shared_ptr<const Graph> lowered;
  std::vector<TensorType> output_types;

  std::shared_ptr<const Offer> offer;
  /// Indices in the offer. The tensors are the node's own, in its order.
  std::vector<int> operators;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  std::optional<std::string> refusal;

  static constexpr std::string_view kName = "Original";
  void infer(Inference& inference) const;
  /// For verification only: it allocates.
  void run(const Operands& operands) const;
  bool operator==(const Original&) const { return false; }
};

/// Replaces each of these nodes, given in ascending order, by what it was lowered to.
void expand(Graph& graph, std::span<const NodeId> originals);

}  // namespace edgewise::npu
