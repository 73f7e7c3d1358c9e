// Which backend ran what, at what cost, and why.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/report.h"

namespace edgewise {

struct Explanation {
  /// Consecutive nodes on one backend. Times are means per run of the model.
  struct Partition {
    std::string backend;
    std::vector<size_t> nodes;  ///< Indices into `nodes`.
    int64_t multiply_adds = 0;
    double milliseconds = 0;  ///< Without transfers.
    double transfer_milliseconds = 0;
    int64_t transfer_bytes = 0;
  };
  /// One of the model's own nodes. It appears once for each backend that runs a part of it, and not at all if it was
  /// computed before the run, or made needless.
  struct ModelNode {
    std::string name;
    std::string op;
    std::string backend;
    std::vector<std::string> refusals;
    size_t partition = 0;
    std::vector<size_t> inputs;  ///< The nodes that it reads from.
  };
  struct Refusal {
    std::string op;
    std::string reason;  ///< "backend: why"
    int count = 0;
  };

  std::vector<Partition> partitions;
  std::vector<ModelNode> nodes;
  std::vector<Refusal> refusals;  ///< The commonest first.
};

/// From a report whose times were summed over `runs` runs.
Explanation explain(const PlanReport& report, int64_t runs);

/// A Graphviz drawing, with a box round each partition.
std::string to_dot(const Explanation& explanation);

}  // namespace edgewise
