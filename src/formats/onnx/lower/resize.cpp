#include "ops/resize.h"

#include <cmath>
#include <numeric>

#include "formats/onnx/lower/lowerings.h"
#include "ops/sampling.h"

namespace edgewise::onnx {
namespace {

// Both are in the order of their names in `Method`'s constructor.
enum class Coordinates : uint8_t {
  HalfPixel,
  HalfPixelSymmetric,
  PyTorchHalfPixel,
  AlignCorners,
  Asymmetric,
  ShiftedHalfPixel,
  Crop
};
enum class Nearest : uint8_t { PreferFloor, PreferCeil, Floor, Ceil };

/// What happens to one axis.
struct Stretch {
  int axis;
  Extent input;
  Extent output = input;
  double scale = 1;
  bool is_ratio = false;  ///< The scale is exactly output / input, rather than a float that may be a little off.
  double crop_start = 0;
  double crop_end = 1;

  double unscaled(double x) const {
    return is_ratio ? x * static_cast<double>(input) / static_cast<double>(output) : static_cast<float>(x / scale);
  }
};

struct Method {
  /// Upsample, and Resize in opset 10, have only a mode.
  Method(const Attributes& attributes, bool is_old)
      : interpolation(
            std::array{Interpolation::Nearest, Interpolation::Linear, Interpolation::Linear,
                       Interpolation::Cubic}[attributes.choice("mode", {"nearest", "linear", "bilinear", "cubic"})]),
        coordinates(is_old ? Coordinates::Asymmetric
                           : static_cast<Coordinates>(attributes.choice(
                                 "coordinate_transformation_mode",
                                 {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                  "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}))),
        nearest(static_cast<Nearest>(
            attributes.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}))),
        cubic_coefficient(attributes.number("cubic_coeff_a", -0.75F)),
        antialias(attributes.flag("antialias")),
        exclude_outside(attributes.flag("exclude_outside")),
        is_old(is_old) {}

  Interpolation interpolation;
  Coordinates coordinates;
  Nearest nearest;
  float cubic_coefficient;
  bool antialias;
  bool exclude_outside;
  bool is_old;
};

double source_position(Coordinates coordinates, const Stretch& stretch, int64_t output_position) {
  const auto x = static_cast<double>(output_position);
  const auto input = static_cast<double>(stretch.input);
  const auto output = static_cast<double>(stretch.output);
  const double unrounded_output = stretch.is_ratio ? output : input * stretch.scale;
  const double half_pixel = stretch.unscaled(x + 0.5) - 0.5;
  const double crop = stretch.crop_end - stretch.crop_start;
  // Aligned corners use the output's whole length, as in ONNX Runtime and PyTorch. ONNX's text uses the unrounded one.
  // clang-format off
  switch (coordinates) {
    case Coordinates::HalfPixel: return half_pixel;
    case Coordinates::HalfPixelSymmetric: return half_pixel + input / 2 * (1 - output / unrounded_output);
    case Coordinates::PyTorchHalfPixel: return output > 1 ? half_pixel : 0;
    case Coordinates::AlignCorners: return output > 1 ? x * (input - 1) / (output - 1) : 0;
    case Coordinates::Asymmetric: return stretch.unscaled(x);
    case Coordinates::ShiftedHalfPixel: return half_pixel + 0.5;
    case Coordinates::Crop: break;
  }
  // clang-format on
  return (stretch.crop_start + (output > 1 ? crop * x / (output - 1) : crop / 2)) * (input - 1);
}

double nearest_position(const Method& method, const Stretch& stretch, double x) {
  const Nearest rule = !method.is_old ? method.nearest : stretch.scale < 1 ? Nearest::Ceil : Nearest::Floor;
  if (rule == Nearest::PreferFloor) return std::ceil(x - 0.5);
  if (rule == Nearest::PreferCeil) return std::floor(x + 0.5);
  return rule == Nearest::Floor ? std::floor(x) : std::ceil(x);
}

ResizeAxis table_of(const Method& method, const Stretch& stretch) {
  const bool is_cubic = method.interpolation == Interpolation::Cubic;
  const bool is_nearest = method.interpolation == Interpolation::Nearest;
  const double sharpness = method.antialias && stretch.output > 0 ? std::min(stretch.scale, 1.0) : 1;
  const double taps = is_nearest ? 1 : 2 * std::ceil((is_cubic ? 2 : 1) / sharpness);
  require(stretch.input > 0 || stretch.output == 0, "an empty axis cannot grow");
  require_table_fits(stretch.output, taps);

  ResizeAxis table{stretch.axis, static_cast<int64_t>(taps)};
  const auto last = static_cast<double>(stretch.input - 1);
  for (int64_t i = 0; i < stretch.output; ++i) {
    const double x = source_position(method.coordinates, stretch, i);
    require(std::isfinite(x), "the region to resize is not finite");
    const double first = is_nearest ? nearest_position(method, stretch, x) : std::floor(x) + 1 - taps / 2;
    double total = 0;
    for (int64_t tap = 0; tap < table.taps; ++tap) {
      const double position = first + static_cast<double>(tap);
      const double distance = std::abs(position - x) * sharpness;
      const double inside = std::clamp(position, 0.0, last);
      double weight = is_nearest ? 1
                      : is_cubic ? cubic_weight(distance, method.cubic_coefficient)
                                 : std::max(1 - distance, 0.0);
      if (method.exclude_outside && !is_nearest && inside != position) weight = 0;
      table.sources.push_back(static_cast<int32_t>(inside));
      table.weights.push_back(static_cast<float>(weight));
      total += weight;
    }
    for (float& weight : std::span(table.weights).last(table.taps))
      weight = total != 0 ? static_cast<float>(weight / total) : 0;
  }
  return table;
}

/// Fills the positions of an axis that a crop takes from outside the input.
Value extrapolate(const NodeLowering& node, Value resized, const Stretch& stretch) {
  Integers outside;
  for (int64_t i = 0; i < stretch.output; ++i) {
    const double x = source_position(Coordinates::Crop, stretch, i);
    outside.push_back(x < 0 || x > static_cast<double>(stretch.input - 1) ? 1 : 0);
  }
  if (std::ranges::count(outside, 1) == 0) return resized;
  const Value mask = node.int64_vector(outside).cast(DataType::Bool).along(stretch.axis, resized.rank());
  return mask.select(resized.constant(node.number("extrapolation_value", 0)), resized);
}

/// The listed axes, or all of them, each with `count` values to come.
std::vector<Stretch> listed_stretches(const NodeLowering& node, size_t count) {
  const Value x = node.raw(0);
  std::vector<Stretch> stretches;
  for (const int64_t axis : node.has("axes") ? node.integers("axes") : x.axes_from(0))
    stretches.push_back({x.axis(axis), x.dimension(axis)});
  require(count == stretches.size(), "{} scales or sizes do not fit {} axes", count, stretches.size());
  return stretches;
}

Extent scaled_length(Extent length, double scale) {
  constexpr int64_t kFraction = 1 << 8;
  constexpr int64_t kExactInFloat = 1 << 24;
  if (scale == 1) return length;
  if (const double steps = scale * kFraction; steps == std::floor(steps) && steps < kExactInFloat) {
    const int64_t common = std::gcd(static_cast<int64_t>(steps), kFraction);
    const Extent numerator = length * (static_cast<int64_t>(steps) / common);
    if (numerator < kExactInFloat) return numerator / (kFraction / common);
  }
  // Rounding to float first lets 10 * 0.7F be 7.
  return static_cast<int64_t>(static_cast<float>(scale * static_cast<double>(length)));
}

double ratio_of(int64_t output, int64_t input) {
  return static_cast<double>(output) / static_cast<double>(std::max<int64_t>(input, 1));
}

std::vector<Stretch> by_scales(const NodeLowering& node, const std::vector<double>& scales) {
  std::vector<Stretch> stretches = listed_stretches(node, scales.size());
  for (size_t i = 0; i < scales.size(); ++i) {
    const double length = scales[i] * static_cast<double>(stretches[i].input.current());
    require(scales[i] > 0 && length <= kMaxElements, "the scale {} is out of range", scales[i]);
    stretches[i].scale = scales[i];
    stretches[i].output = scaled_length(stretches[i].input, scales[i]);
  }
  return stretches;
}

std::vector<Stretch> by_sizes(const NodeLowering& node, const Extents& sizes) {
  std::vector<Stretch> stretches = listed_stretches(node, sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) {
    require(sizes[i] >= 0 && sizes[i] <= kMaxElements, "the sizes {} are out of range", sizes);
    const double scale = ratio_of(sizes[i].current(), stretches[i].input.current());
    stretches[i] = {stretches[i].axis, stretches[i].input, sizes[i], scale, true};
  }
  enum { kStretch, kNotLarger, kNotSmaller };
  const size_t policy = node.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy == kStretch) return stretches;
  for (Stretch& stretch : stretches) stretch.scale = ratio_of(stretch.output, stretch.input);
  const auto [least, most] = std::ranges::minmax(stretches, {}, &Stretch::scale);
  const double scale = (policy == kNotLarger ? least : most).scale;
  for (Stretch& stretch : stretches)
    stretch = {stretch.axis, stretch.input, std::llround(scale * static_cast<double>(stretch.input)), scale};
  return stretches;
}

Op resize_op(Value x, const Method& method, const std::vector<Stretch>& stretches) {
  Extents lengths;
  Extents output = x.shape();
  for (const Stretch& stretch : stretches) {
    lengths.insert(lengths.end(), {stretch.input, stretch.output});
    output[stretch.axis] = stretch.output;
  }
  const auto make = [method, stretches](const Shape& values) {
    Resize op{.interpolation = method.interpolation, .rounding = Rounding::NearestEven};
    for (Stretch stretch : stretches) {
      stretch.input = values[2 * op.axes.size()];
      stretch.output = values[2 * op.axes.size() + 1];
      if (stretch.is_ratio) stretch.scale = ratio_of(stretch.output, stretch.input);
      op.axes.push_back(table_of(method, stretch));
    }
    return op;
  };
  return Op::varying({lengths, output, make});
}

void resize(NodeLowering& node, const Method& method, std::vector<Stretch> stretches) {
  std::erase_if(stretches, [](const Stretch& s) {
    return s.input == s.output && s.scale == 1 && s.crop_start == 0 && s.crop_end == 1;
  });
  std::ranges::sort(stretches, {}, &Stretch::axis);
  const bool crops = method.coordinates == Coordinates::Crop;
  Value x = method.interpolation == Interpolation::Nearest && !crops ? node.data(0) : node.input(0);
  if (!stretches.empty()) x = x.apply(resize_op(x, method, stretches));
  for (size_t i = 0; crops && i < stretches.size(); ++i) x = extrapolate(node, x, stretches[i]);
  node.set_output(x);
}

}  // namespace

void lower_upsample(NodeLowering& node) {
  const std::vector<float> listed = node.numbers("scales");
  resize(node, Method(node, true),
         by_scales(node, listed.empty() ? node.input_numbers(1) : std::vector<double>(listed.begin(), listed.end())));
}

void lower_resize(NodeLowering& node) {
  if (node.opset < 11) return lower_upsample(node);
  const Method method(node, false);
  // Exporters write these also where they do not apply: without a crop, or without sizes.
  node.ignore({"extrapolation_value", "keep_aspect_ratio_policy"});
  node.ignore_input(1);
  const Extents sizes = node.input_extents(3);
  require(!node.has_input(2) || node.raw(2).size() == 0 || sizes.empty(), "both scales and sizes are given");
  std::vector<Stretch> stretches = sizes.empty() ? by_scales(node, node.input_numbers(2)) : by_sizes(node, sizes);
  if (method.coordinates == Coordinates::Crop) {
    const std::vector<double> region = node.input_numbers(1);
    require(region.size() == 2 * stretches.size(), "a region of {} numbers does not fit {} axes", region.size(),
            stretches.size());
    for (size_t i = 0; i < stretches.size(); ++i) {
      stretches[i].crop_start = region[i];
      stretches[i].crop_end = region[stretches.size() + i];
    }
  }
  resize(node, method, std::move(stretches));
}

}  // namespace edgewise::onnx
