#include "formats/tflite/resampling.h"

#include "micro/resampling.h"

namespace edgewise::tflite {

ResizeAxis resampling_table(int axis, int64_t input, int64_t output, Interpolation interpolation, DataType element,
                            const Options& options) {
  const bool nearest = interpolation == Interpolation::Nearest;
  const int fixed_point = element == DataType::Int8 || element == DataType::Int16 ? 1 : 0;
  ResizeAxis taps{axis, nearest ? 1 : 2};
  require_table_fits(output, static_cast<double>(taps.taps));
  require_supported(std::max(input, output) <= INT32_MAX, "cannot resize {} positions to {}", input, output);
  const ew_sampling sampling{static_cast<int32_t>(input), static_cast<int32_t>(output), options.align_corners ? 1 : 0,
                             options.half_pixel_centers ? 1 : 0};
  taps.sources.resize(output * taps.taps);
  taps.weights.resize(output * taps.taps, 1);
  for (int32_t position = 0; position < output; ++position) {
    const int64_t first = position * taps.taps;
    if (nearest) {
      taps.sources[first] = ew_nearest_source(&sampling, position);
    } else {
      ew_linear_sources(&sampling, position, fixed_point, &taps.sources[first], &taps.weights[first]);
    }
  }
  return taps;
}

}  // namespace edgewise::tflite
