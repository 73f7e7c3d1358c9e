#include "media/pixel_scaling.h"

#include <algorithm>
#include <cmath>

#include "graph/types.h"
#include "media/values.h"

namespace edgewise {
namespace {

std::string list_of(const std::vector<double>& values) {
  std::string text;
  for (const double value : values) text += fmt::format("{}{:g}", text.empty() ? "" : ", ", value);
  return values.size() == 1 ? text : "[" + text + "]";
}

double for_channel(const std::vector<double>& values, size_t channel) {
  return values[values.size() > 1 ? channel : 0];
}

void check(const Normalization& normalization, size_t channels, std::string_view source) {
  for (const std::vector<double>* values : {&normalization.mean, &normalization.deviation}) {
    require_input(values->size() == 1 || values->size() == channels, "{} gives {} values, but the input has {}", source,
                  values->size(), channels == 1 ? "one channel" : "three channels");
  }
  const auto is_finite = [](double value) { return std::isfinite(value); };
  require_input(std::ranges::all_of(normalization.mean, is_finite) &&
                    std::ranges::all_of(normalization.deviation, [](double value) { return std::isnormal(value); }),
                "{} gives {}, which cannot be computed", source, formula(normalization));
}

/// PyTorch users know their constants for pixels from 0 to 1. No one would mean such small ones for 0 to 255.
bool is_for_unit_pixels(const Normalization& normalization) {
  const auto is_fraction = [](double value) { return value > 0 && value < 1; };
  const auto at_most_one = [](double value) { return std::abs(value) <= 1; };
  const auto& [mean, deviation] = normalization;
  return std::ranges::all_of(mean, at_most_one) && std::ranges::all_of(deviation, at_most_one) &&
         (std::ranges::any_of(mean, is_fraction) || std::ranges::any_of(deviation, is_fraction));
}

Scaling requested_scaling(Normalization normalization, int channels, Notes& notes) {
  check(normalization, channels, "--mean or --std");
  if (!is_for_unit_pixels(normalization)) {
    notes.push_back(formula(normalization));
    return {normalization};
  }
  notes.push_back(formula(normalization) + ", with pixels from 0 to 1");
  for (double& value : normalization.mean) value *= 255;
  for (double& value : normalization.deviation) value *= 255;
  return {normalization};
}

/// Whether quantising undoes the normalisation, as it does for most 8-bit models, but for rounding.
bool spans_the_type(const Normalization& normalization, const TensorType& type, int channels) {
  const auto [lowest, highest] = real_range(type);
  const double tolerance = 2 * type.quantization.scale();
  for (int channel = 0; channel < channels; ++channel) {
    const double mean = for_channel(normalization.mean, channel);
    const double deviation = for_channel(normalization.deviation, channel);
    if (std::abs(-mean / deviation - lowest) > tolerance) return false;
    if (std::abs((255 - mean) / deviation - highest) > tolerance) return false;
  }
  return true;
}

Scaling named_scaling(const NamedScaling& named, int channels, bool bgr, Notes& notes) {
  Normalization normalization = named.normalization;
  check(normalization, channels, fmt::format("--normalize {}", named.name));
  if (bgr) {
    std::ranges::reverse(normalization.mean);
    std::ranges::reverse(normalization.deviation);
  }
  notes.push_back(formula(normalization));
  return {normalization};
}

/// A quantised range that is just that of a usual scaling says that the 256 steps are the 256 levels of a pixel.
/// Any other, such as ImageNet's -2.12 to 2.64, comes from a scaling that the range does not give away.
bool steps_are_pixels(const TensorType& type) {
  const Normalization usual[] = {{{0}, {1}}, {{0}, {255}}, {{127.5}, {127.5}}, {{128}, {1}}, {{127.5}, {255}}};
  return !is_quantized(type) ||
         std::ranges::any_of(usual, [&](const Normalization& scaling) { return spans_the_type(scaling, type, 1); });
}

[[noreturn]] void refuse_to_guess(const TensorMetadata& metadata) {
  throw UnknownScaling(fmt::format(
      "{}: give --normalize {} (0 to 255, 0 to 1, -1 to 1, torchvision's means, Caffe's means), or --mean and --std",
      metadata.config_fault.empty() ? "the model does not say how its pixels are scaled" : metadata.config_fault,
      kScalingNames));
}

Scaling stated_scaling(const TensorType& type, const TensorMetadata& metadata, int channels, bool any_will_do,
                       Notes& notes) {
  const bool takes_real_values = is_float(type.element) || is_quantized(type);
  const bool takes_bytes = is_8_bit(type.element);
  if (metadata.normalization && takes_real_values) {
    check(*metadata.normalization, channels, metadata.normalization_source);
    if (!takes_bytes || !spans_the_type(*metadata.normalization, type, channels)) {
      notes.push_back(fmt::format("{}, from {}", formula(*metadata.normalization), metadata.normalization_source));
      return {*metadata.normalization};
    }
  } else if (takes_real_values && !(takes_bytes && steps_are_pixels(type))) {
    if (!any_will_do) refuse_to_guess(metadata);
    if (!takes_bytes) {
      notes.emplace_back("pixel / 255, which will do for measuring");
      return {{{0}, {255}}};
    }
  }
  const bool is_signed = type.element == DataType::Int8;
  notes.push_back(fmt::format("{} as {}", is_signed ? "pixel - 128" : "pixels", type.element));
  return {{{is_signed ? 128.0 : 0.0}, {1}}, true};
}

}  // namespace

const NamedScaling* find_scaling(std::string_view name) {
  static const NamedScaling kScalings[] = {
      {"bytes", {{0}, {1}}},
      {"unit", {{0}, {255}}},
      {"signed", {{127.5}, {127.5}}},
      {"imagenet", {{0.485 * 255, 0.456 * 255, 0.406 * 255}, {0.229 * 255, 0.224 * 255, 0.225 * 255}}},
      {"caffe", {{123.68, 116.779, 103.939}, {1}}, true},
  };
  const NamedScaling* found = std::ranges::find(kScalings, name, &NamedScaling::name);
  return found != std::end(kScalings) ? found : nullptr;
}

double Scaling::of(uint8_t pixel, size_t channel) const {
  return (pixel - for_channel(normalization.mean, channel)) / for_channel(normalization.deviation, channel);
}

Scaling choose_scaling(const TensorType& type, int channels, bool bgr, const TensorMetadata& metadata,
                       const ScalingOptions& options, Notes& notes) {
  if (options.named != nullptr) return named_scaling(*options.named, channels, bgr, notes);
  if (options.normalization) return requested_scaling(*options.normalization, channels, notes);
  return stated_scaling(type, metadata, channels, options.any_will_do, notes);
}

std::string formula(const Normalization& normalization) {
  const bool shifts = normalization.mean != std::vector{0.0};
  const bool scales = normalization.deviation != std::vector{1.0};
  const std::string shifted = shifts ? "pixel - " + list_of(normalization.mean) : "pixel";
  if (!scales) return shifts ? shifted : "pixels from 0 to 255";
  return fmt::format("{} / {}", shifts ? "(" + shifted + ")" : shifted, list_of(normalization.deviation));
}

}  // namespace edgewise
