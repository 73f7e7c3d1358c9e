#pragma once

#include <array>
#include <cstdint>

#include "base/function_ref.h"

namespace edgewise {

/// A function from int16 to int16 by interpolation between 513 samples, placed as TFLite places them.
class SampledFunction {
 public:
  /// Samples from `first` to `last`, for an output that spans `output_width` around zero. Whether `Real` is float or
  /// double decides a few samples' last bit.
  template <typename Real>
  SampledFunction(FunctionRef<Real(Real)> function, Real first, Real last, Real output_width);

  /// Saturates `x` to int16.
  int32_t at(int64_t x) const;
  const std::array<int16_t, 513>& samples() const { return samples_; }

 private:
  std::array<int16_t, 513> samples_;
};

}  // namespace edgewise
