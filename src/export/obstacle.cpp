#include "export/obstacle.h"

#include "graph/lowering.h"

namespace edgewise {
namespace {

/// As declared where that is complete, and otherwise like the first input.
TensorType likely_type(const TensorInfo& declared, const Lowering& lowering) {
  const bool known = declared.has_shape && std::ranges::count(declared.type.shape, -1) == 0;
  return known ? declared.type : lowering.has_input(0) ? lowering.type(lowering.input(0)) : TensorType();
}

struct LoweringOrStandIn {
  void operator()(Lowering& lowering) const {
    try {
      require_supported(lower != nullptr, "{}", kUnknownOperator);
      lower(lowering);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Unsupported) throw;
      StandIn stand_in{error.what()};
      for (const TensorInfo& info : declared) stand_in.outputs.push_back(likely_type(info, lowering));
      lowering.set_outputs(lowering.add_many(std::move(stand_in), lowering.inputs()));
    }
  }

  std::function<void(Lowering&)> lower;
  std::vector<TensorInfo> declared;  ///< The node's outputs.
};

}  // namespace

void stand_in_for_unsupported(SourceModel& model) {
  for (SourceGraph& graph : model.graphs) {
    for (SourceNode& node : graph.nodes) {
      std::vector<TensorInfo> declared;
      for (const TensorId id : node.outputs)
        declared.push_back(id != kNoTensor ? graph.tensors[id].info : TensorInfo());
      node.lower = LoweringOrStandIn{std::move(node.lower), std::move(declared)};
    }
  }
}

bool is_unknown(const SourceNode& node) {
  const auto* lowering = node.lower.target<LoweringOrStandIn>();
  return lowering != nullptr && !lowering->lower;
}

}  // namespace edgewise
