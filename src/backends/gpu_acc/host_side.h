// What the host does for a partition on each run.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "backends/backend.h"
#include "backends/gpu_acc/cache_copy.h"

namespace edgewise::gpu_acc {

/// One step's commands, with what must come before and after them.
struct StepWork {
  struct Afterwards {
    std::vector<const Tensor*> inputs;
    std::function<void(const Operands&)> run;
  };

  std::vector<CacheUse> caches;  ///< Those to update first.
  Commands commands;
  /// Where each download goes. The first are the step's outputs, and are filled in for each run.
  std::vector<Tensor*> targets;
  std::deque<Tensor> own_tensors;  ///< The other targets, and constants.
  std::vector<Afterwards> afterwards;
};

/// Sets the step's `run` and `run_timed`.
void attach(Step& step, std::shared_ptr<StepWork> work, std::shared_ptr<Queue> queue);

}  // namespace edgewise::gpu_acc
