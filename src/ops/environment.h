#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "edgewise/tensor.h"

namespace edgewise {

class PagedCache;

/// What a session offers to operators that keep state or run nested graphs.
class Environment {
 public:
  virtual ~Environment() = default;

  /// The session's variable with this number, which lasts from run to run. Empty until it is first assigned.
  virtual Tensor& variable(int64_t id) = 0;

  /// The pages of the carried tensor with this number.
  virtual PagedCache& cache(size_t id) = 0;

  /// Runs one of the model's graphs, planning for the arguments' shapes if they are new. The results are copies that
  /// last until the second next call of that graph, so one call's results can be the next one's arguments.
  ///
  /// An argument that is one of the running node's own constant inputs, and that `invariant` marks, is treated as a
  /// constant inside the graph too: that is how a loop's weights get packed. `invariant` may be empty.
  virtual std::span<const Tensor> call(size_t graph, std::span<const Tensor* const> arguments,
                                       std::span<const uint8_t> invariant) = 0;
};

}  // namespace edgewise
