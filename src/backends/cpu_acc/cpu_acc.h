#pragma once

#include "backends/backend.h"

namespace edgewise {

class CpuAcc final : public Backend {
 public:
  std::string_view name() const override { return "CpuAcc"; }
  std::optional<std::string> refusal(const CompileContext&, const Node&) const override { return "no fast kernel"; }
  std::vector<Capability> capabilities() const override { return {}; }
  std::vector<Step> compile(const CompileContext&, std::span<const NodeId>) const override { return {}; }
};

}  // namespace edgewise
