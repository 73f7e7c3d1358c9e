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

Tensor normalize(const std::vector<uint8_t>& bytes, const Layout& layout, const Scaling& scaling, TensorType type,
                 Notes& notes) {
  std::vector<double> values(bytes.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = scaling.of(bytes[i], layout.channel_of(i));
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

}  // namespace

ImageInput image_to_tensor(const Image& picture, const TensorInfo& input, const TensorMetadata& metadata,
                           const ImageOptions& options, Notes& notes) {
  const Layout layout = choose_layout(picture, input, metadata, notes);
  const ImagePlacement placement =
      place(picture, static_cast<int>(layout.width), static_cast<int>(layout.height), options.fit);
  const Image fitted = resize(with_channels(picture, layout.channels), placement);
  notes.push_back(size_note(picture, layout, options.fit));
  if (picture.channels < layout.channels) notes.emplace_back("it has no colour, so all three channels are alike");
  const bool bgr = options.bgr || metadata.bgr || (options.scaling.named != nullptr && options.scaling.named->bgr);
  notes.push_back(layout_note(layout, bgr));

  const TensorType type = ElementType(input.type).with_shape(layout.shape);
  const std::vector<uint8_t> bytes = lay_out(fitted, layout, bgr);
  if (options.raw_pixels) return {reinterpret(bytes, type, notes), placement};
  const Scaling scaling = choose_scaling(type, layout.channels, bgr, metadata, options.scaling, notes);
  return {normalize(bytes, layout, scaling, type, notes), placement};
}

}  // namespace edgewise
