// Making Original nodes, while a model is lowered for one set of shapes.
#pragma once

#include <map>
#include <memory>

#include "backends/npu/original.h"
#include "graph/lowering.h"
#include "graph/subgraph.h"

namespace edgewise::npu {

class Offering {
 public:
  /// For one of the graphs of the model that was read from `file`.
  Offering(const Bytes& file, const SourceModel& model, size_t graph, ConstantFolder& folder);

  /// Lowers a .tflite file's node to an Original. False, with nothing done, if it is not one to offer.
  bool keep(Lowering& lowering, const SourceNode& node);
  /// For any other format, makes the lowered graph's nodes Originals, in the form that `convert` would write.
  void finish(Graph& graph);

 private:
  std::optional<int> position_of(const SourceNode& node) const;
  bool lower_aside(const Lowering& lowering, const SourceNode& node, Original& original);
  void show(TensorId id, const GraphTensor& tensor);
  void write(const Subgraph& part, Original& original);

  const SourceGraph& source_;
  ConstantFolder& folder_;
  bool is_tflite_;
  std::shared_ptr<Offer> offer_;
  std::map<TensorId, int> writers_;       ///< For .tflite: the operator that writes each of the file's tensors.
  std::map<TensorId, TensorId> written_;  ///< Otherwise: the offer's tensor for each of the lowered graph's.
};

}  // namespace edgewise::npu
