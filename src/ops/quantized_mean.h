#pragma once

#include "micro/fixed_point.h"
#include "ops/reduce.h"

namespace edgewise {

/// TFLite's integer recipe for a Mean or a Sum: from the sum of the stored values to the stored result.
struct QuantizedMean {
  int64_t offset;   ///< The sum of as many zero points.
  Rescale rescale;  ///< Includes a mean's division.
  Quantizer output;

  static QuantizedMean of(ReduceKind kind, const TensorType& input, const TensorType& output);

  int32_t apply(int64_t sum) const {
    return output.from_steps(ew_rescale(ew_saturate(sum - offset, 32), rescale.multiplier, rescale.shift));
  }
};

}  // namespace edgewise
