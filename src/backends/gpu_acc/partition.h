#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backends/backend.h"
#include "backends/gpu_acc/opencl/programs.h"
#include "backends/gpu_acc/opencl/queue.h"

namespace edgewise::gpu_acc {

/// An upload, a step for each group of fused nodes, and a download, which alone waits for the device.
std::vector<Step> compile_partition(const CompileContext& context, std::span<const NodeId> nodes,
                                    const std::shared_ptr<Queue>& queue);

/// The kernels that it would need. This uploads and builds nothing.
std::vector<KernelSource> sources_of_partition(const CompileContext& context, std::span<const NodeId> nodes,
                                               const std::shared_ptr<Queue>& queue);

}  // namespace edgewise::gpu_acc
