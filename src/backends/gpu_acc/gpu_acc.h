#pragma once

#include <memory>
#include <string>

#include "backends/backend.h"

namespace edgewise {

namespace gpu_acc {
struct Device;
class Queue;
}  // namespace gpu_acc

/// Fused OpenCL kernels, written for each kind of layer. Like a session, it is for one thread at a time.
class GpuAcc final : public Backend {
 public:
  /// With this OpenCL library, else that of EDGEWISE_OPENCL_LIBRARY, else one from the usual places. Nothing is loaded
  /// until it is needed.
  explicit GpuAcc(std::string library = "");
  explicit GpuAcc(std::shared_ptr<gpu_acc::Device> device);

  std::string_view name() const override { return "GpuAcc"; }
  std::optional<std::string> refusal(const CompileContext& context, const Node& node) const override;
  std::vector<Step> compile(const CompileContext& context, std::span<const NodeId> nodes) const override;
  std::vector<Capability> capabilities() const override;

  bool is_accelerator() const override { return true; }
  std::optional<std::string> absence() const override;
  std::vector<std::string> devices() const override;

  /// False if it is absent, or its device is only the CPU behind an OpenCL driver.
  bool has_gpu() const;

 private:
  std::string library_;
  mutable std::shared_ptr<gpu_acc::Queue> queue_;
  mutable std::optional<std::string> absence_;
  mutable bool has_warned_ = false;
};

}  // namespace edgewise
