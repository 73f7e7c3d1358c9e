#include "ops/sampled_function.h"

#include "micro/fixed_point.h"
#include "ops/elements.h"

namespace edgewise {

template <typename Real>
SampledFunction::SampledFunction(FunctionRef<Real(Real)> function, Real first, Real last, Real output_width) {
  const Real step = (last - first) / 512;
  const Real to_stored = 65536 / output_width;
  const auto stored_at = [&](Real x) { return function(x) * to_stored; };
  for (int i = 0; i < 512; ++i) {
    const Real x = first + static_cast<Real>(i) * step;
    const Real sample = std::round(stored_at(x));
    const Real next = stored_at(first + static_cast<Real>(i + 1) * step);
    // Each sample takes on half of the error that interpolation would make midway to the next.
    const Real midway_error = std::round((sample + next) / 2) - std::round(stored_at(x + step / 2));
    samples_[i] = saturate_cast<int16_t>(sample - (std::isfinite(midway_error) ? std::round(midway_error / 2) : 0));
  }
  samples_[512] = saturate_cast<int16_t>(std::round(stored_at(last)));
}
template SampledFunction::SampledFunction(FunctionRef<float(float)>, float, float, float);
template SampledFunction::SampledFunction(FunctionRef<double(double)>, double, double, double);

int32_t SampledFunction::at(int64_t x) const {
  return ew_interpolate(samples_.data(), static_cast<int16_t>(ew_saturate(x, 16)));
}

}  // namespace edgewise
