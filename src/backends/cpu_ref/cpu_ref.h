#pragma once

#include "backends/backend.h"

namespace edgewise {

/// Runs every node on its operator's plain kernel, on one thread: the last resort, and the oracle for other backends.
class CpuRef final : public Backend {
 public:
  std::string_view name() const override { return "CpuRef"; }
  std::optional<std::string> refusal(const CompileContext&, const Node&) const override { return std::nullopt; }
  std::vector<Capability> capabilities() const override { return {}; }

  std::vector<Step> compile(const CompileContext& context, std::span<const NodeId> nodes) const override {
    std::vector<Step> steps;
    for (const NodeId id : nodes) steps.push_back(reference_step(context.graph, id));
    return steps;
  }
};

}  // namespace edgewise
