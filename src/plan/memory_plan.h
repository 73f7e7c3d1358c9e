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
    Arena,     ///< At `offset`, in the buffer number `base`.
    Result,    ///< At `offset` within the memory that is given for the graph's output number `base`.
    Paged,     ///< In one of the session's paged caches.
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
  std::vector<size_t> scratch_buffers;  ///< Per step.
  /// Per output of the graph, the tensor whose size its own memory must have, or kNoTensor if it gets none.
  std::vector<TensorId> results;
  std::vector<ArenaBuffer> buffers;  ///< What the arena holds, and when.
  size_t arena_bytes = 0;
};

/// The graph's outputs stay intact after the last step, and its inputs are never written.
/// What varies gets room to grow. With `separate_results`, large and varying outputs lie outside the arena, so that a
/// caller can keep them without a copy.
MemoryPlan plan_memory(const Graph& graph, std::span<const PlacedStep> steps, bool separate_results = false);

/// Whether a step that has been compiled again, on the same tensors, still fits the buffers of step number `index`.
bool fits(const Graph& graph, const MemoryPlan& plan, const Step& step, size_t index);

}  // namespace edgewise
