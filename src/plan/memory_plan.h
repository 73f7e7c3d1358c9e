// Where each tensor lives.
#pragma once

#include <span>
#include <vector>

#include "plan/arena.h"
#include "plan/placement.h"

namespace edgewise {

struct Location {
  enum Kind {
    Unused,    ///< Folded, fused away or packed.
    Arena,     ///< At `offset`.
    Argument,  ///< At `offset` within the graph's input number `base`.
    Constant,  ///< At `offset` within the constant tensor `base`.
    Dynamic,   ///< In memory of its own, which its kernel sizes.
  };
  Kind kind = Unused;
  size_t base = 0;
  size_t offset = 0;
};

struct MemoryPlan {
  std::vector<Location> tensors;
  std::vector<size_t> scratch_offsets;  ///< Per step.
  std::vector<ArenaBuffer> buffers;     ///< What the arena holds, and when.
  size_t arena_bytes = 0;
};

/// The graph's outputs stay intact after the last step, and its inputs are never written.
MemoryPlan plan_memory(const Graph& graph, std::span<const PlacedStep> steps);

}  // namespace edgewise
