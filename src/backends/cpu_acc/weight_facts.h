// What a layer must know about its weights before it chooses a kernel.
#pragma once

#include <optional>

#include "backends/cpu_acc/step_builder.h"

namespace edgewise::cpu_acc {

bool has_zero_points(const TensorType& weights);
/// The zero point that the weights have once they are stored as int8. Nothing if they have several, or it does not fit.
std::optional<int8_t> byte_zero_point(const TensorType& weights);
/// Whether all lie within this magnitude once they are stored as int8.
bool has_weights_within(const Context& context, TensorId weights, int magnitude);

bool has_finite_weights(const Context& context, TensorId weights);
/// Whether some output channel has float weights that are not all zero, and of which none is negative or none positive.
bool has_filter_of_one_sign(const Context& context, TensorId weights);

/// The most that the sum for one output channel can reach, for inputs from `low` to `high`, and the largest weight.
/// Both are without zero points. The weights are read only if the worst case would exceed `enough`.
struct WeightBounds {
  double sum;
  int32_t weight;
};
WeightBounds weight_bounds(const Context& context, TensorId weights, int32_t low, int32_t high, WeightBounds enough);

}  // namespace edgewise::cpu_acc
