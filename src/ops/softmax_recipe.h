// Which of TFLite's integer recipes a Softmax node follows, and their parameters.
#pragma once

#include "ops/sampled_function.h"
#include "ops/softmax.h"

namespace edgewise {

enum class SoftmaxRecipe : uint8_t { Real, Bits8, Bits16 };

SoftmaxRecipe softmax_recipe(const Softmax& op, const TensorType& input, const TensorType& output);
/// For an integer recipe: from a stored difference to the argument of its exponential.
Rescale softmax_factor(const Softmax& op, const TensorType& input);

/// The 16-bit recipe's exp on [-10, 0], and its 1 / (1 + x) on [0, 1].
const SampledFunction& softmax_exponential();
const SampledFunction& softmax_reciprocal();

}  // namespace edgewise
