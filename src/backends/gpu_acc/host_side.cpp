#include "backends/gpu_acc/host_side.h"

#include "backends/gpu_acc/opencl/device.h"
#include "ops/environment.h"

namespace edgewise::gpu_acc {
namespace {

/// A cache's copy may move between runs, so a kernel is told of it each time.
void point_at_caches(const Api& api, const Call& call, Environment& environment) {
  for (const auto& [index, cache, is_capacity] : call.caches) {
    const CacheCopy& copy = copy_of(environment.cache(cache));
    cl_mem memory = copy.buffer.get();
    check(is_capacity ? api.SetKernelArg(call.kernel.get(), index, sizeof copy.capacity, &copy.capacity)
                      : api.SetKernelArg(call.kernel.get(), index, sizeof(cl_mem), &memory),
          "set a kernel's argument");
  }
}

/// Returns the device's seconds, if it is `timed`.
double perform(StepWork& work, Queue& queue, const Operands& operands, bool timed) {
  double seconds = 0;
  try {
    for (const CacheUse& use : work.caches) update_copy(queue, operands.environment->cache(use.cache), use);
    for (const Call& call : work.commands.calls) {
      if (!call.caches.empty()) point_at_caches(queue.device().api, call, *operands.environment);
    }
    if (!work.targets.empty()) std::ranges::copy(operands.outputs, work.targets.begin());
    const Operands transferred{operands.inputs, work.targets};
    if (timed) {
      seconds = queue.run_timed(work.commands, transferred);
    } else {
      queue.run(work.commands, transferred);
    }
  } catch (const Error& error) {
    fail(ErrorKind::Runtime, "{}", error.what());  // It is no longer a reason to fall back.
  }
  for (const StepWork::Afterwards& after : work.afterwards)
    after.run({after.inputs, {}, nullptr, operands.environment});
  return seconds;
}

}  // namespace

void attach(Step& step, std::shared_ptr<StepWork> work, std::shared_ptr<Queue> queue) {
  step.run = [work, queue](const Operands& operands) { perform(*work, *queue, operands, false); };
  step.run_timed = [work = std::move(work), queue = std::move(queue)](const Operands& operands) {
    return perform(*work, *queue, operands, true);
  };
}

}  // namespace edgewise::gpu_acc
