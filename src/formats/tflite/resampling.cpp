#include "formats/tflite/resampling.h"

#include <cmath>

namespace edgewise::tflite {
namespace {

/// How the positions of a resized axis map onto the input's.
class Sampling {
 public:
  Sampling(int64_t input, int64_t output, const Options& options)
      : last_(input - 1), half_pixel_(options.half_pixel_centers), corners_(options.align_corners) {
    const int64_t ends = corners_ && output > 1 ? 1 : 0;
    step_ = static_cast<float>(input - ends) / static_cast<float>(output - ends);
    fixed_step_ = (kOne * (input - ends) + (output - ends) / 2) / (output - ends);
  }

  void add_nearest(ResizeAxis& axis, int64_t position) const {
    const float source = (static_cast<float>(position) + (half_pixel_ ? 0.5F : 0)) * step_;
    axis.sources.push_back(inside(corners_ ? std::round(source) : std::floor(source)));
    axis.weights.push_back(1);
  }

  void add_linear(ResizeAxis& axis, int64_t position) const {
    const auto value = static_cast<float>(position);
    add_pair(axis, half_pixel_ ? (value + 0.5F) * step_ - 0.5F : value * step_);
  }

  /// The int8 and int16 kernels step in multiples of 2^-10.
  void add_fixed_point(ResizeAxis& axis, int64_t position) const {
    const int64_t source = position * fixed_step_ + (half_pixel_ ? fixed_step_ / 2 - kOne / 2 : 0);
    add_pair(axis, static_cast<double>(std::max<int64_t>(source, 0)) / kOne);
  }

 private:
  static constexpr int64_t kOne = 1 << 10;

  int32_t inside(double source) const { return static_cast<int32_t>(std::clamp<double>(source, 0, last_)); }

  void add_pair(ResizeAxis& axis, double source) const {
    const int32_t low = inside(std::floor(source));
    // Before the first pixel it is negative, with both taps on that pixel. That decides how uint8 ties round.
    const auto fraction = static_cast<float>(std::min(source - low, 1.0));
    axis.sources.insert(axis.sources.end(), {low, inside(std::ceil(source))});
    axis.weights.insert(axis.weights.end(), {1 - fraction, fraction});
  }

  int64_t last_;
  bool half_pixel_;
  bool corners_;
  float step_;
  int64_t fixed_step_;
};

}  // namespace

ResizeAxis resampling_table(int axis, int64_t input, int64_t output, Interpolation interpolation, DataType element,
                            const Options& options) {
  const bool nearest = interpolation == Interpolation::Nearest;
  const bool fixed_point = element == DataType::Int8 || element == DataType::Int16;
  const auto add = nearest ? &Sampling::add_nearest : fixed_point ? &Sampling::add_fixed_point : &Sampling::add_linear;
  const Sampling sampling(input, output, options);
  ResizeAxis taps{axis, nearest ? 1 : 2};
  require_table_fits(output, static_cast<double>(taps.taps));
  for (int64_t position = 0; position < output; ++position) (sampling.*add)(taps, position);
  return taps;
}

}  // namespace edgewise::tflite
