#pragma once

#include <cstdint>

#include "edgewise/tensor.h"

namespace edgewise {

/// Fills an input with values that nearly any model accepts. Floats lie in (0, 1], which suits roots, logarithms and
/// divisors. Quantised and narrow integers, being pixels or samples, take their whole range. Wider integers are 0 or 1,
/// since they index tables; a handful of them is more likely a size or a count, and is all 1.
void fill_with_random_values(Tensor& input, uint32_t seed);

}  // namespace edgewise
