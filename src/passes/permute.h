// How transpositions combine with one another, and with a Reshape.
#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace edgewise {

/// What transposing by one and then by the other does.
Permutation chain(const Permutation& first, const Permutation& second);
Extents permuted(const Extents& shape, const Permutation& permutation);
/// Whether it moves only axes of length 1, and so is a Reshape.
bool moves_nothing(const Extents& source, const Permutation& permutation);

/// Transpose then Reshape, restated as Transpose by `gather`, Reshape to `shape`, then Transpose by `permutation`. The
/// first only brings together the axes that the Reshape merges, so often it moves nothing.
struct ReshapeFirst {
  Permutation gather;
  Extents shape;
  Permutation permutation;
};
/// The shapes must not be empty of elements.
ReshapeFirst reshape_first(const Extents& source, const Permutation& permutation, const Extents& reshaped);
/// Whether a Reshape joins elements of several axes into one. It is for estimates, and leaves no guard.
bool merges_axes(const Shape& from, const Shape& to);

}  // namespace edgewise
