#include "base/checked.h"
#include "formats/onnx/lower/lowerings.h"
#include "formats/onnx/lower/spatial.h"
#include "ops/gather.h"
#include "ops/pool.h"
#include "ops/scatter.h"

namespace edgewise::onnx {
namespace {

/// Pads further where the last window reaches past the padding that the node gives. With ceil_mode that is any window
/// which begins before the input ends. In either mode, as in ONNX Runtime, it is also a single window that is longer
/// than the input by less than a stride.
Window pool_window(const Attributes& attributes, const Extents& input) {
  Window window = window_of(attributes, attributes.integers("kernel_shape"), input);
  const bool rounds_up = attributes.flag("ceil_mode");
  for (size_t i = 0; i < window.size(); ++i) {
    WindowAxis& axis = window[i];
    const Extent end = input[i] + axis.pad_before;
    const Extent room = end + axis.pad_after - axis.extent();
    if (room < 0) {
      if (input[i] > 0 && -room < axis.stride) axis.pad_after -= room.settled();
    } else if (rounds_up) {
      Extent last_start = room + (axis.stride - (room % axis.stride).settled()) % axis.stride;
      if (last_start >= end && last_start > 0) last_start -= axis.stride;
      axis.pad_after = std::max<int64_t>(last_start + axis.extent() - end, 0);
    }
  }
  return window;
}

std::vector<std::array<int64_t, 2>> padding_of(const Window& window) {
  std::vector<std::array<int64_t, 2>> padding;
  for (const WindowAxis& axis : as_planar(window)) padding.push_back({axis.pad_before, axis.pad_after});
  return padding;
}

Value pool(Value x, PoolKind kind, const Window& window, const Window& counted = {}) {
  const Pool op{.kind = kind, .window = as_planar(window), .counted_padding = padding_of(counted)};
  return from_image(to_image(x).apply(op), x.rank());
}

/// The pixel that each tap of each window reads, as [windows, taps]. Padding is `outside`, or else the nearest tap
/// that is not padding.
Value tap_pixels(const NodeLowering& node, const Window& window, const Shape& input,
                 std::optional<int64_t> outside = {}) {
  Shape shape{1, 1};
  Integers pixels{0};
  for (size_t i = 0; i < window.size(); ++i) {
    const WindowAxis& axis = window[i];
    const int64_t outputs = axis.output_length(input[i]);
    const Shape grown{checked_multiply(shape[0], outputs), shape[1] * axis.size};
    validate(TensorType{DataType::Int64, grown});
    Integers next(product(grown));
    for (int64_t k = 0; k < std::ssize(next); ++k) {
      const int64_t position = k / grown[1] % outputs;
      const int64_t tap = k % axis.size;
      const int64_t earlier = pixels[k / grown[1] / outputs * shape[1] + k % grown[1] / axis.size];
      const auto [first, end] = axis.taps_within(position, 0, input[i]);
      const int64_t nearest = first < end ? axis.source(position, std::clamp(tap, first, end - 1)) : 0;
      next[k] = outside && (earlier == *outside || tap < first || tap >= end) ? *outside : earlier * input[i] + nearest;
    }
    shape = grown;
    pixels = std::move(next);
  }
  return node.int64_vector(pixels).reshape(shape);
}

/// The position of each maximum in the whole input.
Value max_indices(NodeLowering& node, const Window& window) {
  const Value x = node.input(0);
  const Shape input = spatial_shape(x);
  const Value planes = x.flatten_at(2);
  const Value pixels = tap_pixels(node, window, input);
  const Value best_taps = planes.apply(Gather{1}, {pixels}).apply(ArgExtreme{2}).squeeze({2});
  Value best = pixels.flatten().apply(
      Gather{}, {best_taps + node.iota(pixels.dimension(0)) * static_cast<double>(pixels.dimension(1))});
  if (node.flag("storage_order")) {
    Value column_major = node.iota(planes.dimension(1)).reshape({input.rbegin(), input.rend()});
    for (int axis = 1; axis < std::ssize(input); ++axis) column_major = column_major.move_axis(axis, 0);
    best = column_major.flatten().apply(Gather{}, {best});
  }
  return best + node.iota(planes.dimension(0)).unsqueeze(1) * static_cast<double>(planes.dimension(1));
}

template <typename Summation>
Value lp_norm(NodeLowering& node, const Summation& sum) {
  const auto p = static_cast<double>(node.count("p", 2));
  return sum(node.input(0).unary(UnaryKind::Abs).binary(BinaryKind::Pow, p)).binary(BinaryKind::Pow, 1 / p);
}

}  // namespace

Value average_pool(const Attributes& attributes, Value x) {
  const Extents input = spatial_shape(x);
  const Window window = pool_window(attributes, input);
  Window counted = window_of(attributes, attributes.integers("kernel_shape"), input);
  const auto is_padded = [](const WindowAxis& axis) { return axis.pad_before + axis.pad_after > 0; };
  const bool counts_padding = attributes.flag("count_include_pad");
  for (size_t i = 0; counts_padding && i < window.size(); ++i) {
    // PyTorch settles that taps past the padding do not count, but it has no dilated average.
    require_supported(window[i].dilation == 1 || window[i].pad_after <= counted[i].pad_after,
                      "count_include_pad is ambiguous where a dilated window reaches past the padding: ONNX's "
                      "reference counts those taps, and ONNX Runtime does not");
  }
  if (!counts_padding || std::ranges::none_of(counted, is_padded)) counted.clear();
  for (size_t i = 0; i < counted.size(); ++i)
    counted[i].pad_after = std::min(counted[i].pad_after, window[i].pad_after);
  return pool(x, PoolKind::Average, window, counted);
}

Value global_pool(Value x, ReduceKind kind) {
  Integers axes = x.axes_from(1);
  require(!axes.empty(), "{} has no channels", x.type());
  axes.pop_back();
  return x.channels_last().reduce(kind, axes).channels_first();
}

void lower_average_pool(NodeLowering& node) { node.set_output(average_pool(node, node.input(0))); }

void lower_global_pool(NodeLowering& node, ReduceKind kind) { node.set_output(global_pool(node.input(0), kind)); }

void lower_max_pool(NodeLowering& node) {
  const Value x = node.data(0);
  const Window window = pool_window(node, spatial_shape(x));
  const Value maxima = pool(x, PoolKind::Max, window);
  node.set_output(maxima);
  node.ignore({"storage_order"});  // It concerns only the indices.
  if (node.has_output(1)) node.set_output(1, max_indices(node, window).reshape(maxima.shape()));
}

void lower_lp_pool(NodeLowering& node) {
  const Window window = pool_window(node, spatial_shape(node.raw(0)));
  const auto taps = static_cast<double>(product(node.integers("kernel_shape")));
  node.set_output(lp_norm(node, [&](Value powers) { return pool(powers, PoolKind::Average, window, window) * taps; }));
}

void lower_global_lp_pool(NodeLowering& node) {
  node.set_output(lp_norm(node, [](Value powers) { return global_pool(powers, ReduceKind::Sum); }));
}

void lower_max_unpool(NodeLowering& node) {
  const Value x = node.input(0);
  const Window window = window_of(node, node.integers("kernel_shape"), spatial_shape(x));
  Shape shape = x.shape();
  for (size_t i = 0; i < window.size(); ++i) shape[i + 2] = window[i].transposed_length(shape[i + 2]);
  if (node.has_input(2)) shape = node.input_integers(2);
  const Value zeros = x.constant(0).broadcast({product(shape)});
  node.set_output(zeros.apply(ScatterElements{}, {node.input(1).flatten(), x.flatten()}).reshape(shape));
}

void lower_col2im(NodeLowering& node) {
  const Value x = node.input(0).with_rank(3, "the input");
  Shape shape = node.input_integers(1);
  validate(TensorType{x.element(), shape});
  // What falls into the padding is added to one spare pixel.
  const int64_t spare = product(shape);
  const Value targets =
      tap_pixels(node, window_of(node, node.input_integers(2), shape), shape, spare).transpose({1, 0});
  const int64_t channels = x.dimension(1) / targets.dimension(0);
  const Value blocks = x.reshape({x.dimension(0) * channels, targets.size()});
  const Value zeros = x.constant(0).broadcast({blocks.dimension(0), spare + 1});
  const Value sums =
      zeros.apply(ScatterElements{1, ScatterKind::Add}, {targets.flatten().broadcast(blocks.shape()), blocks});
  shape.insert(shape.begin(), {x.dimension(0), channels});
  node.set_output(sums.slice(1, 0, spare).reshape(shape));
}

}  // namespace edgewise::onnx
