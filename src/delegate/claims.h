// Which of the host's nodes the delegate takes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "delegate/host_graph.h"
#include "edgewise/session.h"

namespace edgewise::delegate {

/// For each operator, why it stays with the host; nothing if it is claimed. Each is lowered on the shapes that the host
/// has now, and shown to the backends. A large one that only CpuRef can run is left, unless `at_any_speed`.
std::vector<std::optional<std::string>> find_refusals(const HostGraph& host, const SessionOptions& options,
                                                      bool at_any_speed);

}  // namespace edgewise::delegate
