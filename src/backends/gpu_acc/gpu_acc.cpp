#include "backends/gpu_acc/gpu_acc.h"

#include <cstdlib>
#include <utility>

#include "backends/gpu_acc/operators.h"
#include "backends/gpu_acc/partition.h"
#include "base/log.h"
#include "base/os/process.h"

namespace edgewise {

GpuAcc::GpuAcc(std::string library) : library_(std::move(library)) {
  if (library_.empty()) library_ = environment_variable("EDGEWISE_OPENCL_LIBRARY").value_or("");
}

GpuAcc::GpuAcc(std::shared_ptr<gpu_acc::Device> device) : queue_(std::make_shared<gpu_acc::Queue>(std::move(device))) {}

std::optional<std::string> GpuAcc::absence() const {
  if (queue_ != nullptr || absence_) return absence_;
  try {
    queue_ = std::make_shared<gpu_acc::Queue>(gpu_acc::Device::shared(library_));
  } catch (const Error& error) {
    absence_ = error.what();
  }
  return absence_;
}

std::vector<std::string> GpuAcc::devices() const {
  if (absence()) return {};
  std::vector<std::string> lines;
  for (const gpu_acc::DeviceInfo& device : gpu_acc::usable_devices(queue_->device().api))
    lines.push_back(device.description);
  return lines;
}

bool GpuAcc::has_gpu() const { return !absence() && queue_->device().info.traits.is_gpu; }

std::optional<std::string> GpuAcc::refusal(const CompileContext& context, const Node& node) const {
  return absence() ? absence_ : gpu_acc::refusal_of(context, queue_->device().info.traits, node);
}

std::vector<Step> GpuAcc::compile(const CompileContext& context, std::span<const NodeId> nodes) const {
  if (absence()) fail(ErrorKind::Unsupported, "{}", *absence_);
  try {
    return gpu_acc::compile_partition(context, nodes, queue_);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Unsupported && !std::exchange(has_warned_, true))
      warn(fmt::format("GpuAcc leaves nodes to the next backend: {}", error.what()));
    throw;
  }
}

std::vector<Capability> GpuAcc::capabilities() const {
  std::vector<Capability> rows;
  for (const gpu_acc::KernelEntry& entry : gpu_acc::all_kernel_entries()) rows.push_back(entry.capability);
  return rows;
}

}  // namespace edgewise
