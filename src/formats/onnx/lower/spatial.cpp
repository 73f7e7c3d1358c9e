#include "formats/onnx/lower/spatial.h"

namespace edgewise::onnx {
namespace {

enum AutoPad : size_t { kExplicit, kValid, kSameUpper, kSameLower };

size_t auto_pad(const Attributes& attributes) {
  return attributes.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

}  // namespace

Extents spatial_shape(Value x) {
  const Extents shape = x.shape();
  require(shape.size() > 2, "{} has no spatial axis", x.type());
  return {shape.begin() + 2, shape.end()};
}

bool pads_same(const Attributes& attributes) { return auto_pad(attributes) >= kSameUpper; }
bool pads_lower(const Attributes& attributes) { return auto_pad(attributes) == kSameLower; }

Window window_of(const Attributes& attributes, const Shape& kernel, const Extents& input) {
  const size_t axes = input.size();
  require(kernel.size() == axes, "a window of {} does not fit the spatial shape {}", Dims{kernel}, input);
  const Integers strides = attributes.lengths("strides", axes, 1);
  const Integers dilations = attributes.lengths("dilations", axes, 1);
  attributes.ignore({"pads"});  // Exporters write it beside an auto_pad, which takes precedence.
  const Integers pads =
      auto_pad(attributes) == kExplicit ? attributes.lengths("pads", 2 * axes, 0) : Integers(2 * axes);
  Window window;
  for (size_t i = 0; i < axes; ++i) {
    require(kernel[i] >= 1 && kernel[i] <= kMaxElements, "a window cannot be {}", Dims{kernel});
    window.push_back({kernel[i], strides[i], dilations[i], pads[i], pads[axes + i]});
    // The padding depends only on what the stride leaves over.
    if (pads_same(attributes)) window.back().pad_same((input[i] % strides[i]).settled(), pads_lower(attributes));
  }
  return window;
}

Window as_planar(Window window) {
  if (window.size() == 1) window.insert(window.begin(), WindowAxis{});
  return window;
}

Value to_image(Value x) { return x.rank() == 3 ? x.channels_last().unsqueeze(1) : x.channels_last(); }

Value from_image(Value image, int rank) { return (rank == 3 ? image.squeeze({1}) : image).channels_first(); }

}  // namespace edgewise::onnx
