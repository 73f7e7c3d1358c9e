// The one table of what CpuAcc runs.
#pragma once

#include <span>

#include "backends/cpu_acc/layers/layer.h"

namespace edgewise::cpu_acc {

/// A kernel for an operator. A node takes the first entry, of those for its operator, whose check passes.
/// An entry with neither `make_layer` nor `make_step` is an ElementOp.
struct KernelEntry {
  Capability capability;
  bool (*applies)(const Op& op);
  Refusal (*check)(const Context& context, const Node& node);
  std::unique_ptr<Layer> (*make_layer)(StepBuilder& builder, const Node& node, ChainPosition position) = nullptr;
  Step (*make_step)(StepBuilder& builder, NodeId id) = nullptr;
};

std::span<const KernelEntry> all_kernel_entries();

struct Choice {
  const KernelEntry* entry;
  Refusal refusal;  ///< If there is no entry.
};
Choice choose_kernel(const Context& context, const Node& node);

/// The input that an ElementOp would compute this node from, or kNoTensor.
TensorId element_source(const Context& context, const Node& node);

}  // namespace edgewise::cpu_acc
