#include "backends/gpu_acc/gpu_acc.h"

#include <algorithm>
#include <utility>

#include "backends/gpu_acc/operators.h"
#include "backends/gpu_acc/partition.h"
#include "base/log.h"
#include "base/os/process.h"

namespace edgewise {

GpuAcc::GpuAcc(std::string library, std::string device) : library_(std::move(library)), device_(std::move(device)) {
  if (device_.empty()) device_ = environment_variable("EDGEWISE_OPENCL_DEVICE").value_or("");
  if (library_.empty()) library_ = environment_variable("EDGEWISE_OPENCL_LIBRARY").value_or("");
}

GpuAcc::GpuAcc(std::shared_ptr<gpu_acc::Device> device) : queue_(std::make_shared<gpu_acc::Queue>(std::move(device))) {}

// It waits for its builds, which the driver would not survive the process's end in, and which fill the cache.
GpuAcc::~GpuAcc() {
  if (fork_depth_ == fork_depth()) return;
  [[maybe_unused]] const auto* abandoned = builds_.release();  // A forked child lacks their threads.
}

std::optional<std::string> GpuAcc::absence() const {
  if (queue_ != nullptr || absence_) return absence_;
  try {
    queue_ = std::make_shared<gpu_acc::Queue>(gpu_acc::Device::shared(library_, device_));
  } catch (const Error& error) {
    absence_ = error.what();
  }
  return absence_;
}

std::vector<std::string> GpuAcc::devices() const {
  if (absence()) return {};
  std::vector<std::string> lines;
  for (const gpu_acc::DeviceInfo& device : gpu_acc::usable_devices(queue_->device().api)) {
    std::string line = fmt::format("{}: {}", lines.size(), device.description);
    lines.insert(device.id == queue_->device().info.id ? lines.begin() : lines.end(), std::move(line));
  }
  return lines;
}

std::optional<std::string> GpuAcc::advice() const {
  return absence() ? std::nullopt : gpu_acc::advice_on_drivers(queue_->device().api);
}

void GpuAcc::start_preparing(const CompileContext& context, std::span<const NodeId> nodes) const {
  std::vector<gpu_acc::KernelSource> sources;
  try {
    sources = gpu_acc::sources_of_partition(context, nodes, queue_);
  } catch (const Error&) {
    return;  // Compiling reports it.
  }
  std::erase_if(sources,
                [&](const gpu_acc::KernelSource& source) { return !started_kernels_.insert(source.name).second; });
  if (sources.empty() || queue_->device().programs.are_ready(sources)) return;
  builds_->push_back(std::async(std::launch::async, [queue = queue_, sources = std::move(sources)] {
    std::vector<const gpu_acc::KernelSource*> wanted;
    for (const gpu_acc::KernelSource& source : sources) wanted.push_back(&source);
    gpu_acc::Programs& programs = queue->device().programs;
    // A failure stays in the future. Compiling meets it again, and reports it.
    if (const auto fresh = programs.prepare(gpu_acc::prelude(), wanted); fresh.program != nullptr) programs.save(fresh);
  }));
}

bool GpuAcc::is_preparing() const {
  std::erase_if(*builds_, [](const std::future<void>& build) {
    return build.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  return !builds_->empty();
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
