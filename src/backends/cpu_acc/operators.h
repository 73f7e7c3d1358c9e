// The one table of what CpuAcc runs.
#pragma once

#include <span>

#include "backends/cpu_acc/layers/layer.h"

namespace edgewise::cpu_acc {

/// One way to run an operator. A node takes the first way, of those for its operator, whose check passes.
/// A way with neither `make_layer` nor `make_step` is an ElementOp.
struct Way {
  Capability capability;
  bool (*applies)(const Op& op);
  Refusal (*check)(const Context& context, const Node& node);
  std::unique_ptr<Layer> (*make_layer)(StepBuilder& builder, const Node& node, Placement placement) = nullptr;
  Step (*make_step)(StepBuilder& builder, NodeId id) = nullptr;
};

std::span<const Way> all_ways();

struct Choice {
  const Way* way;
  Refusal refusal;  ///< If there is no way.
};
Choice choose_way(const Context& context, const Node& node);

/// The input that an ElementOp would compute this node from, or kNoTensor.
TensorId element_source(const Context& context, const Node& node);

}  // namespace edgewise::cpu_acc
