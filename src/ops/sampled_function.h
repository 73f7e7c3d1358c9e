#pragma once

#include <array>

#include "base/function_ref.h"
#include "ops/requantization.h"

namespace edgewise {

/// A function from int16 to int16 by interpolation between 513 samples, placed as TFLite places them.
class SampledFunction {
 public:
  /// The output is taken to be symmetric around zero.
  SampledFunction(FunctionRef<float(float)> function, const Quantizer& input, const Quantizer& output);

  /// Saturates `x` to int16.
  int32_t at(int64_t x) const;

 private:
  std::array<int16_t, 513> samples_;
};

}  // namespace edgewise
