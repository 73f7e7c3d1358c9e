// Which backend runs each node.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backends/backend.h"

namespace edgewise {

using Backends = std::vector<std::unique_ptr<const Backend>>;

struct PlacedStep : Step {
  const Backend* backend = nullptr;
  std::vector<std::string> refusals;  ///< "backend: reason", for each one that was asked first.
};

/// Gives each node to the first backend that takes it, and compiles each run of nodes on one backend together. Nodes
/// that a backend refuses only while compiling go on to the next. Throws one error listing the nodes that none takes.
std::vector<PlacedStep> place_and_compile(const CompileContext& context, const Backends& backends);

}  // namespace edgewise
