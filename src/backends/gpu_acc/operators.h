// What GpuAcc runs, and how. Dispatch and the list of operators both read this table.
#pragma once

#include <span>

#include "backends/gpu_acc/kernels/kernels.h"

namespace edgewise::gpu_acc {

struct KernelEntry {
  Capability capability;
  bool (*applies)(const Op&);
  Check* check;
  Write* write;
};

std::span<const KernelEntry> all_kernel_entries();
/// Null if there is none.
const KernelEntry* kernel_entry_for(const Op& op);

Refusal refusal_of(const CompileContext& context, const Traits& traits, const Node& node);

}  // namespace edgewise::gpu_acc
