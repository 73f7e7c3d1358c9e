#include "ops/sampled_function.h"

#include "micro/fixed_point.h"
#include "ops/elements.h"

namespace edgewise {

SampledFunction::SampledFunction(FunctionRef<float(float)> function, const Quantizer& input, const Quantizer& output) {
  const float first = input.real(INT16_MIN);
  const float last = input.real(INT16_MAX);
  const float step = (last - first) / 512;
  const float to_stored = 65536 / (output.real(INT16_MAX) - output.real(INT16_MIN));
  const auto stored_at = [&](float x) { return function(x) * to_stored; };
  for (int i = 0; i < 512; ++i) {
    const float x = first + static_cast<float>(i) * step;
    const float sample = std::round(stored_at(x));
    const float next = stored_at(first + static_cast<float>(i + 1) * step);
    // Each sample takes on half of the error that interpolation would make midway to the next.
    const float midway_error = std::round((sample + next) / 2) - std::round(stored_at(x + step / 2));
    samples_[i] = saturate_cast<int16_t>(sample - (std::isfinite(midway_error) ? std::round(midway_error / 2) : 0));
  }
  samples_[512] = saturate_cast<int16_t>(std::round(stored_at(last)));
}

int32_t SampledFunction::at(int64_t x) const {
  return ew_interpolate(samples_.data(), static_cast<int16_t>(ew_saturate(x, 16)));
}

}  // namespace edgewise
