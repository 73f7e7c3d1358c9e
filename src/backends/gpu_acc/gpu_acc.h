#pragma once

#include <future>
#include <memory>
#include <set>
#include <string>

#include "backends/backend.h"
#include "base/os/fork.h"

namespace edgewise {

namespace gpu_acc {
struct Device;
class Queue;
}  // namespace gpu_acc

/// Fused OpenCL kernels, written for each kind of layer. Like a session, it is for one thread at a time.
class GpuAcc final : public Backend {
 public:
  /// With this OpenCL library, else that of EDGEWISE_OPENCL_LIBRARY, else one from the usual places. Nothing is loaded
  /// until it is needed. Likewise with this device, else that of EDGEWISE_OPENCL_DEVICE, else the first GPU.
  explicit GpuAcc(std::string library = "", std::string device = "");
  explicit GpuAcc(std::shared_ptr<gpu_acc::Device> device);
  ~GpuAcc() override;

  std::string_view name() const override { return "GpuAcc"; }
  std::optional<std::string> refusal(const CompileContext& context, const Node& node) const override;
  std::vector<Step> compile(const CompileContext& context, std::span<const NodeId> nodes) const override;
  std::vector<Capability> capabilities() const override;

  bool is_accelerator() const override { return true; }
  std::optional<std::string> absence() const override;
  std::vector<std::string> devices() const override;
  std::optional<std::string> advice() const override;

  bool takes_traced_graphs() const override { return true; }
  void start_preparing(const CompileContext& context, std::span<const NodeId> nodes) const override;
  bool is_preparing() const override;

  /// False if it is absent, or its device is only the CPU behind an OpenCL driver.
  bool has_gpu() const;

 private:
  std::string library_;
  std::string device_;
  mutable std::shared_ptr<gpu_acc::Queue> queue_;
  mutable std::optional<std::string> absence_;
  mutable bool has_warned_ = false;
  std::unique_ptr<std::vector<std::future<void>>> builds_ = std::make_unique<std::vector<std::future<void>>>();
  mutable std::set<std::string> started_kernels_;  ///< So that one which fails to build is not started again.
  uint32_t fork_depth_ = fork_depth();
};

}  // namespace edgewise
