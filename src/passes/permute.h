// How nodes commute with a transposition. Axis i of the transposed tensor is axis `permutation[i]` of its source.
#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace edgewise {

using Permutation = std::vector<int>;

Permutation inverse_of(const Permutation& permutation);
/// What transposing by one and then by the other does.
Permutation chain(const Permutation& first, const Permutation& second);
Extents permuted(const Extents& shape, const Permutation& permutation);
/// Whether it moves only axes of length 1, and so is a Reshape.
bool moves_nothing(const Extents& source, const Permutation& permutation);

/// How many of a node's leading inputs share its output's axes, and so could be transposed along with it. 0 for a node
/// that needs the layout that it has.
size_t permutable_inputs(const Graph& graph, const Node& node);
/// The operator that does to the sources of transposed inputs what this one does to the inputs.
Op before_transpose(const Op& op, const Permutation& permutation);
/// Whether an operator works along the last of `rank` axes, which is where its kernel is fastest.
bool works_along_rows(const Op& op, int rank);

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
