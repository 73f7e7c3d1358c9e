#include "base/checked.h"
#include "formats/onnx/lower/lowerings.h"
#include "formats/onnx/lower/spatial.h"
#include "ops/sampling.h"

namespace edgewise::onnx {
namespace {

/// The weights' spatial shape, which the attribute kernel_shape may only repeat.
Shape kernel_of(const Attributes& attributes, Value weights) {
  const Shape kernel = spatial_shape(weights);
  const Integers stated = attributes.integers("kernel_shape");
  require(stated.empty() || stated == kernel, "the kernel_shape {} is not that of the weights, {}", Dims{stated},
          Dims{kernel});
  return kernel;
}

/// From ONNX's [C, O / groups, window...] to a convolution's [O, C / groups, window...].
Value swap_channels(Value weights, int64_t groups) {
  if (groups == 1) return weights.move_axis(0, 1);
  Shape shape = weights.shape();
  require(shape[0] % groups == 0, "{} input channels cannot form {} groups", shape[0], groups);
  const Value grouped = weights.reshape({groups, shape[0] / groups, shape[1], product(shape, 2, weights.rank())});
  shape[0] = groups * grouped.dimension(2);
  shape[1] = grouped.dimension(1);
  return grouped.move_axis(1, 2).reshape(shape);
}

Window transposed_window(const NodeLowering& node, const Shape& kernel, const Extents& input) {
  Window window = window_of(node, kernel, input);
  const Integers extra = node.lengths("output_padding", input.size(), 0);
  Integers wanted = node.integers("output_shape");
  if (wanted.size() == input.size() + 2) wanted.erase(wanted.begin(), wanted.begin() + 2);
  require(wanted.empty() || (wanted.size() == input.size() && std::ranges::min(wanted) >= 0),
          "the output shape cannot be {}", Dims{wanted});
  for (size_t i = 0; i < window.size(); ++i) {
    WindowAxis& axis = window[i];
    if (!wanted.empty() || pads_same(node)) {
      const Extent full = (input[i] - 1) * axis.stride + axis.extent() + extra[i];
      const int64_t excess = full - (wanted.empty() ? input[i] * axis.stride : Extent(wanted[i]));
      const bool extra_after = pads_same(node) && !pads_lower(node);
      axis.pad_before = std::max<int64_t>(extra_after ? excess / 2 : excess - excess / 2, 0);
      axis.pad_after = excess - axis.pad_before;
    }
    axis.pad_after = checked_add(axis.pad_after, -extra[i]);
  }
  return window;
}

/// Where a window's taps lie when nothing deforms it: [output pixels, taps, axes].
Value tap_positions(const NodeLowering& node, const Window& window, const Shape& output) {
  const auto axes = static_cast<int>(window.size());
  Shape shape = output;
  for (const WindowAxis& axis : window) shape.push_back(axis.size);
  std::vector<Value> coordinates;
  for (int i = 0; i < axes; ++i) {
    const auto steps = [&](int axis, int64_t step) {
      return node.iota(shape[axis]).along(axis, 2 * axes) * static_cast<double>(step);
    };
    const Value position =
        steps(i, window[i].stride) + steps(axes + i, window[i].dilation) - static_cast<double>(window[i].pad_before);
    coordinates.push_back(position.broadcast(shape).flatten_at(axes));
  }
  return stack(coordinates, -1).cast(DataType::Float32);
}

}  // namespace

Value convolve(const Attributes& attributes, Value x, Value weights, Value bias, Conv conv) {
  conv.window = as_planar(window_of(attributes, kernel_of(attributes, weights), spatial_shape(x)));
  conv.groups = attributes.count("group", 1);
  const Value image = to_image(x);
  return from_image(image.apply(conv, {to_image(weights), bias}, is_float(x.element()) ? x.element() : DataType::Int32),
                    x.rank());
}

void lower_conv(NodeLowering& node) {
  node.set_output(convolve(node, node.input(0), node.input(1), node.optional_input(2)));
}

void lower_conv_transpose(NodeLowering& node) {
  const Value x = node.input(0);
  const Value weights = node.input(1);
  const TransposedConv conv{as_planar(transposed_window(node, kernel_of(node, weights), spatial_shape(x))),
                            node.count("group", 1)};
  node.set_output(from_image(
      to_image(x).apply(conv, {to_image(swap_channels(weights, conv.groups)), node.optional_input(2)}), x.rank()));
}

/// A depthwise convolution over the samples that the last call left and the new ones.
void lower_causal_conv_with_state(NodeLowering& node) {
  const Value x = node.input(0).with_rank(3, "the input");
  const Value weights = node.input(1).with_rank(3, "the weights");
  const WindowAxis taps{.size = weights.dimension(2), .dilation = node.count("dilation", 1)};
  const bool is_gated = node.choice("activation", {"none", "silu", "swish"}) != 0;
  require(taps.size > 0, "the weights {} have no taps", weights.type());
  const Extents state_shape{x.dimension(0), x.dimension(1), taps.extent() - 1};
  const Value past = node.has_input(3) ? node.input(3) : x.constant(0).broadcast(state_shape);
  require(past.shape() == state_shape, "the state is {}, but should have the shape {}", past.type(), state_shape);

  const Value samples = concat({past, x}, 2);
  const Value bias = node.optional_input(2);
  Value result = x;
  if (x.size() > 0) {
    result = from_image(to_image(samples).apply(Conv{{{}, taps}, x.dimension(1)}, {to_image(weights), bias}), 3);
  }
  node.set_outputs(
      {is_gated ? result.unary(UnaryKind::Silu) : result, samples.slice(2, x.dimension(2), state_shape[2])});
}

/// Samples the image at every tap of every output pixel. A plain convolution along the taps does the rest.
void lower_deform_conv(NodeLowering& node) {
  const Value x = node.input(0);
  const Value weights = node.input(1);
  const Window window = window_of(node, kernel_of(node, weights), spatial_shape(x));
  const Shape output = spatial_shape(node.input(2).with_rank(x.rank(), "the offsets"));
  const int64_t batch = x.dimension(0);
  const int64_t groups = node.count("offset_group", 1);
  const int64_t pixels = product(output);
  const int64_t taps = spatial_shape(weights).product();

  Shape grouped = x.shape();
  grouped[0] *= groups;
  grouped[1] /= groups;
  const Value offsets = node.input(2).reshape({grouped[0], taps, std::ssize(window), pixels}).move_axis(3, 1);
  Value samples =
      x.reshape(grouped).channels_last().apply(GridSample{}, {offsets + tap_positions(node, window, output)});
  if (node.has_input(4)) samples = samples * node.input(4).reshape({grouped[0], taps, pixels, 1}).move_axis(2, 1);
  const Value columns = samples.reshape({batch, groups, pixels, taps, grouped[1]})
                            .move_axis(1, 3)
                            .reshape({batch, pixels, taps, x.dimension(1)});

  const Value filters = weights.reshape({weights.dimension(0), weights.dimension(1), 1, taps}).channels_last();
  const Value result =
      columns.apply(Conv{{{}, {.size = taps}}, node.count("group", 1)}, {filters, node.optional_input(3)});
  Shape shape = output;
  shape.insert(shape.begin(), {batch, weights.dimension(0)});
  node.set_output(result.channels_first().reshape(shape));
}

}  // namespace edgewise::onnx
