// The shapes that a user chooses for a model's inputs.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "edgewise/tensor.h"

namespace edgewise {

/// Blank if the dimension has none.
std::string_view dimension_name(const TensorInfo& info, size_t axis);

/// The name is an input's, and may be blank if there is only one; or else that of a free dimension, with one number. It
/// may have wildcards.
using ShapeChoice = std::pair<std::string, Shape>;

/// Of two choices for one input or dimension, the later counts, and an input's own shape counts before its dimensions'
/// names. A dimension that is named as a sum is set once all its terms are. Throws for a name that matches nothing.
std::vector<TensorInfo> with_chosen_shapes(const std::vector<TensorInfo>& inputs, std::span<const ShapeChoice> choices);

/// Whole shapes, for running a model on made-up values. A dimension that no choice sets is as long as another of its
/// name, or is the sum that its name says, or is as in `defaults`.
std::vector<Shape> assumed_shapes(const std::vector<TensorInfo>& inputs, std::span<const ShapeChoice> choices,
                                  std::vector<Shape> defaults);

}  // namespace edgewise
