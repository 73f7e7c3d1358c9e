#pragma once

#include "backends/backend.h"

namespace edgewise {

namespace cpu_acc {
struct KernelTable;
}

/// Vectorised, threaded and fused kernels on packed weights.
class CpuAcc final : public Backend {
 public:
  /// With the best instruction set that this CPU has.
  CpuAcc();
  explicit CpuAcc(const cpu_acc::KernelTable& kernels) : kernels_(kernels) {}

  std::string_view name() const override { return "CpuAcc"; }
  std::optional<std::string> refusal(const CompileContext& context, const Node& node) const override;
  std::vector<Step> compile(const CompileContext& context, std::span<const NodeId> nodes) const override;
  std::vector<Capability> capabilities() const override;
  std::vector<std::string> devices() const override;

 private:
  const cpu_acc::KernelTable& kernels_;
};

}  // namespace edgewise
