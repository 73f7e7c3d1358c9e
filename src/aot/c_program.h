// Writing a schedule's kernel calls as C99.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "aot/schedule.h"

namespace edgewise::aot {

/// The statements may use `weights`, the buffers' names, and `AT(name)` for a buffer's address. They return 0
/// if the run fails.
struct CCalls {
  std::string definitions;  ///< At file scope.
  std::vector<std::string> statements;
};

/// The names that it defines contain `label`, such as "Layer3".
CCalls c_calls(const Schedule& schedule, std::span<const Statement> statements, const std::string& label);

/// The files in micro/ that the schedule's kernels are in, some more than once.
std::vector<std::string> kernel_headers(const Schedule& schedule);

}  // namespace edgewise::aot
