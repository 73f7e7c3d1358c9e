// Seeing through a folded weight to the form in which the model holds it.
#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace edgewise {

/// From this many weights on, a layer's time goes mostly into reading them, and they are worth keeping narrow.
inline constexpr int64_t kLargeMatrix = 1 << 16;

struct StoredMatrix {
  GraphTensor source;
  std::optional<Op> decoding;           ///< What turns the source into float32, if it is not.
  std::vector<GraphTensor> parameters;  ///< That operator's other inputs.
  bool transposed = false;              ///< After decoding.

  bool is_float16() const;
};

/// For a float32 constant of rank 2. Nothing if more was done to its source than to decode and to transpose it.
std::optional<StoredMatrix> stored_matrix(const GraphTensor& matrix);

}  // namespace edgewise
