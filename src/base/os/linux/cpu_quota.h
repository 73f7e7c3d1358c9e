// The share of the processor that control groups allow, as in a container.
#pragma once

#include <optional>
#include <string>

namespace edgewise {

/// In cores, which may be a fraction: the tightest quota of the process's groups and their parents, under version 1 or
/// 2. Nothing if there is none. `process` is the folder that holds the files `cgroup` and `mountinfo`.
std::optional<double> cpu_quota(const std::string& process);

}  // namespace edgewise
