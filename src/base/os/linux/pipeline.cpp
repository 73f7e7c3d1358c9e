#include "base/os/pipeline.h"

#include <algorithm>

#include <sched.h>

#include "base/os/linux/cores.h"
#include "base/os/linux/cpuinfo.h"

namespace edgewise {
namespace {

constexpr long kQualcomm = 0x51;

/// The first revision of the A55 loads vectors as the A53 does. Qualcomm's "silver" cores are Arm's under other codes.
Pipeline pipeline_of(const CoreIdentity& core) {
  if (core.implementer == kArmLimited && core.part == 0xd03) return Pipeline::CortexA53;
  if (core.implementer == kArmLimited && core.part == 0xd05) {
    return core.variant == 0 ? Pipeline::CortexA53 : Pipeline::CortexA55;
  }
  if (core.implementer == kQualcomm && (core.part == 0x801 || core.part == 0x803)) return Pipeline::CortexA53;
  return core.implementer == kQualcomm && core.part == 0x805 ? Pipeline::CortexA55 : Pipeline::OutOfOrder;
}

}  // namespace

std::vector<Pipeline> pipelines_of_cores(std::string_view cpuinfo) {
  std::vector<Pipeline> pipelines;
  for (const CoreIdentity& core : parse_cpuinfo(cpuinfo)) {
    if (core.number < 0 || core.number >= CPU_SETSIZE) continue;
    pipelines.resize(std::max<size_t>(pipelines.size(), core.number + 1));
    pipelines[core.number] = pipeline_of(core);
  }
  return pipelines;
}

Pipeline current_pipeline() {
  constexpr unsigned kCallsPerLookUp = 32;  // On Arm, a look-up may be a system call.
  static const std::vector<Pipeline> pipelines = pipelines_of_cores(read_cpuinfo());
  thread_local unsigned calls = 0;
  thread_local Pipeline known = Pipeline::OutOfOrder;
  if (calls++ % kCallsPerLookUp == 0 && !pipelines.empty()) {
    const int core = sched_getcpu();
    known = core >= 0 && core < std::ssize(pipelines) ? pipelines[core] : pipelines.front();
  }
  return known;
}

}  // namespace edgewise
