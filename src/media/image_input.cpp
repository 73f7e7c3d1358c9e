#include "media/image_input.h"

#include <algorithm>
#include <cmath>

#include "graph/types.h"
#include "media/values.h"

namespace edgewise {
namespace {

struct Layout {
  Shape shape;  ///< With no free dimension left.
  int64_t width = 0;
  int64_t height = 0;
  int channels = 1;
  bool channels_first = false;
  bool flattened = false;

  size_t channel_of(size_t element) const { return channels_first ? element / (width * height) : element % channels; }
};

bool counts_channels(int64_t size) { return size == 1 || size == 3; }

/// A flat input takes a square picture, if its length allows one.
std::optional<Layout> flattened_layout(const Shape& shape) {
  for (const int channels : {1, 3}) {
    const int64_t side = std::llround(std::sqrt(static_cast<double>(std::max<int64_t>(shape.back(), 0)) / channels));
    if (side > 1 && side * side * channels == shape.back()) return Layout{shape, side, side, channels, false, true};
  }
  return std::nullopt;
}

/// Free spatial dimensions take `width` and `height`.
std::optional<Layout> find_layout(Shape shape, int width, int height) {
  const size_t rank = shape.size();
  if (rank == 0) return std::nullopt;
  const bool last = rank >= 3 && counts_channels(shape[rank - 1]) && !(shape[rank - 1] == 1 && shape[rank - 3] == 3);
  const bool first = rank >= 3 && !last && counts_channels(shape[rank - 3]);
  const bool flat = rank == 1 || (rank == 2 && (shape[0] == 1 || (shape[0] < 0 && shape[1] > 0)));
  const size_t batch_axes = rank - (flat ? 1 : last || first ? 3 : 2);
  for (size_t axis = 0; axis < batch_axes; ++axis) {
    if (shape[axis] > 1) return std::nullopt;
    shape[axis] = 1;
  }
  if (flat) return flattened_layout(shape);
  const size_t rows = rank - (last ? 3 : 2);
  if (shape[rows] < 0) shape[rows] = height;
  if (shape[rows + 1] < 0) shape[rows + 1] = width;
  if (shape[rows] < 2 || shape[rows + 1] < 2) return std::nullopt;
  const auto channels = static_cast<int>(last ? shape[rank - 1] : first ? shape[rank - 3] : 1);
  return Layout{shape, shape[rows + 1], shape[rows], channels, first};
}

Layout choose_layout(const Image& picture, const TensorInfo& input, const TensorMetadata& metadata, Notes& notes) {
  require_input(input.has_shape, "the model does not give the input's shape: set it with --shape");
  const bool has_size = metadata.image_width > 0 && metadata.image_height > 0;
  const std::optional<Layout> layout = find_layout(input.type.shape, has_size ? metadata.image_width : picture.width,
                                                   has_size ? metadata.image_height : picture.height);
  require_input(layout.has_value(), "the input, {}, does not take one grey or colour picture", input.type);
  validate(TensorType{input.type.element, layout->shape});
  const bool is_free = std::count(input.type.shape.begin() + 1, input.type.shape.end(), -1) > 0;
  if (is_free && !has_size) notes.emplace_back("the model leaves the size free (--shape sets it)");
  return *layout;
}

std::string size_note(const Image& picture, const Layout& layout, Fit fit) {
  const std::string from = fmt::format("{}x{}", picture.width, picture.height);
  const std::string to = fmt::format("{}x{}", layout.width, layout.height);
  if (from == to) return from;
  if (picture.width * layout.height == picture.height * layout.width) return fmt::format("{} resized to {}", from, to);
  const char* how = fit == Fit::Stretch ? "stretched" : fit == Fit::Crop ? "resized and centre-cropped" : "letterboxed";
  return fmt::format("{} {} to {}", from, how, to);
}

std::string layout_note(const Layout& layout, bool bgr) {
  const std::string colours = layout.channels == 1 ? "grey" : bgr ? "BGR" : "RGB";
  if (layout.flattened) return colours + ", flattened";
  return layout.channels == 1 ? colours : colours + (layout.channels_first ? ", channels first" : ", channels last");
}

/// The picture's bytes in the tensor's order.
std::vector<uint8_t> lay_out(const Image& image, const Layout& layout, bool bgr) {
  const size_t pixels = image.pixels.size() / image.channels;
  std::vector<uint8_t> bytes(image.pixels.size());
  for (size_t i = 0; i < bytes.size(); ++i) {
    const size_t pixel = layout.channels_first ? i % pixels : i / image.channels;
    bytes[i] =
        image.pixels[pixel * image.channels + (bgr ? image.channels - 1 - layout.channel_of(i) : layout.channel_of(i))];
  }
  return bytes;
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

/// What to compute from each pixel, and whether that is already the value to store rather than a real one.
struct Scaling {
  Normalization normalization;
  bool gives_stored_values = false;
};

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

Scaling default_scaling(const TensorType& type, const TensorMetadata& metadata, int channels, Notes& notes) {
  constexpr std::string_view kAssumed = ", assumed because the model does not say (--mean and --std set it)";
  const bool takes_real_values = is_float(type.element) || is_quantized(type);
  if (metadata.normalization && takes_real_values) {
    check(*metadata.normalization, channels, "the model's metadata");
    if (!is_8_bit(type.element) || !spans_the_type(*metadata.normalization, type, channels)) {
      notes.push_back(formula(*metadata.normalization) + ", from the model's metadata");
      return {*metadata.normalization};
    }
  }
  if (takes_real_values && !is_8_bit(type.element)) {
    notes.push_back(fmt::format("pixel / 255{}", kAssumed));
    return {{{0}, {255}}};
  }
  const bool is_signed = type.element == DataType::Int8;
  const bool assumed = is_signed && !metadata.normalization;
  notes.push_back(
      fmt::format("{} as {}{}", is_signed ? "pixel - 128" : "pixels", type.element, assumed ? kAssumed : ""));
  return {{{is_signed ? 128.0 : 0.0}, {1}}, true};
}

Tensor normalize(const std::vector<uint8_t>& bytes, const Layout& layout, const Scaling& scaling, TensorType type,
                 Notes& notes) {
  const auto& [mean, deviation] = scaling.normalization;
  std::vector<double> values(bytes.size());
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = (bytes[i] - for_channel(mean, layout.channel_of(i))) / for_channel(deviation, layout.channel_of(i));
  }
  if (scaling.gives_stored_values) type.quantization = {};
  return from_real_values(type, values, notes);
}

Tensor reinterpret(const std::vector<uint8_t>& bytes, const TensorType& type, Notes& notes) {
  require_input(is_8_bit(type.element), "--raw-pixels needs an 8-bit input, not {}", type.element);
  notes.push_back(fmt::format("bytes read as {}", type.element));
  Tensor tensor(type);
  std::ranges::copy(bytes, tensor.data<uint8_t>());
  return tensor;
}

std::string list_of(const std::vector<double>& values) {
  std::string text;
  for (const double value : values) text += fmt::format("{}{:g}", text.empty() ? "" : ", ", value);
  return values.size() == 1 ? text : "[" + text + "]";
}

}  // namespace

std::string formula(const Normalization& normalization) {
  const bool shifts = normalization.mean != std::vector{0.0};
  const bool scales = normalization.deviation != std::vector{1.0};
  const std::string shifted = shifts ? "pixel - " + list_of(normalization.mean) : "pixel";
  if (!scales) return shifts ? shifted : "pixels from 0 to 255";
  return fmt::format("{} / {}", shifts ? "(" + shifted + ")" : shifted, list_of(normalization.deviation));
}

ImageInput image_to_tensor(const Image& picture, const TensorInfo& input, const TensorMetadata& metadata,
                           const ImageOptions& options, Notes& notes) {
  const Layout layout = choose_layout(picture, input, metadata, notes);
  const ImagePlacement placement =
      place(picture, static_cast<int>(layout.width), static_cast<int>(layout.height), options.fit);
  const Image fitted = resize(with_channels(picture, layout.channels), placement);
  notes.push_back(size_note(picture, layout, options.fit));
  if (picture.channels < layout.channels) notes.emplace_back("it has no colour, so all three channels are alike");
  notes.push_back(layout_note(layout, options.bgr));

  const TensorType type = ElementType(input.type).with_shape(layout.shape);
  const std::vector<uint8_t> bytes = lay_out(fitted, layout, options.bgr);
  if (options.raw_pixels) return {reinterpret(bytes, type, notes), placement};
  const Scaling scaling = options.normalization ? requested_scaling(*options.normalization, layout.channels, notes)
                                                : default_scaling(type, metadata, layout.channels, notes);
  return {normalize(bytes, layout, scaling, type, notes), placement};
}

}  // namespace edgewise
