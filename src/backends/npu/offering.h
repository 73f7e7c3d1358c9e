// Making whole nodes, while a model is lowered for one set of shapes.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "backends/npu/offer.h"
#include "graph/lowering.h"
#include "graph/subgraph.h"

namespace edgewise::npu {

class Offering final : public NodeClaimer {
 public:
  /// Shows the finished graph to the delegate.
  using Ask = std::function<void(Graph& graph, bool is_recurring)>;

  Offering(const Source& source, Ask ask);

  /// Takes only the nodes of a .tflite file.
  bool claim(Lowering& lowering, const SourceNode& node) override;
  void finish(Graph& graph, bool is_recurring) override;

 private:
  std::optional<int> position_of(const SourceNode& node) const;
  bool lower_aside(const Lowering& lowering, const SourceNode& node, WholeNode& whole);
  void show(TensorId id, const GraphTensor& tensor);
  void write(const Subgraph& part, OfferedNode& offered);
  /// For any other format, the lowered nodes are offered in the form that `convert` would write.
  void offer_as_converted(Graph& graph);

  const SourceGraph& source_;
  ConstantFolder& folder_;
  Ask ask_;
  bool is_tflite_;
  std::shared_ptr<Offer> offer_;
  std::map<TensorId, int> writers_;       ///< For .tflite: the operator that writes each of the file's tensors.
  std::map<TensorId, TensorId> written_;  ///< Otherwise: the offer's tensor for each of the lowered graph's.
};

}  // namespace edgewise::npu
