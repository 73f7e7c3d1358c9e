// Pools, and what they share with convolutions: TFLite pads a window only as SAME or not at all.
#include <limits>

#include "formats/tflite/write/rows.h"
#include "ops/pool.h"

namespace edgewise::tflite {
namespace {

/// The padding after an axis that some window reads.
int64_t padding_read(const WindowAxis& axis, int64_t length) {
  return std::max<int64_t>(axis.source(axis.output_length(length) - 1, axis.size - 1) + 1 - length, 0);
}

bool fits_builtin(const Window& window) {
  return window.size() == 2 && window[0].dilation == 1 && window[1].dilation == 1;
}

/// Whether each average is divided by the whole size of its window.
bool counts_all_padding(const Pool& op, const Shape& image) {
  for (size_t i = 0; i < op.window.size(); ++i) {
    const auto [before, after] = op.counted_padding.empty() ? std::array<int64_t, 2>{} : op.counted_padding[i];
    if (before < op.window[i].pad_before || after < padding_read(op.window[i], image[i + 1])) return false;
  }
  return true;
}

/// The padding under which the builtin gives the pool's results with no more ado.
std::optional<Padding> pool_padding(const Pool& op, const Shape& image) {
  const std::optional<Padding> padding = padding_for(op.window, image);
  const auto is_counted = [](const std::array<int64_t, 2>& sides) { return sides[0] + sides[1] > 0; };
  return padding == Padding::Same && std::ranges::any_of(op.counted_padding, is_counted) ? std::nullopt : padding;
}

int64_t tap_count(const Window& window) {
  int64_t taps = 1;
  for (const WindowAxis& axis : window) taps *= axis.size;
  return taps;
}

/// What to pad with so that it is never the maximum. kNoTensor where zero will do, for which there is a commoner
/// operator.
TensorId lowest_value(Translator& graph, TensorId x) {
  const TensorType type = graph.type(x);
  if (is_quantized(type)) {
    const int32_t lowest = stored_range(type, {}, {}).min;
    return lowest == type.quantization.zero_point() ? kNoTensor : graph.add_scalar(lowest, type);
  }
  if (const Node* conv = graph.written_by(x, "CONV_2D")) {
    const Activation activation = conv->op.as<Builtin>()->op.options.activation;
    if (activation == Activation::Relu || activation == Activation::Relu6) return kNoTensor;
  }
  return graph.add_scalar(std::numeric_limits<float>::lowest(), type);
}

/// The maximum or the sum of each window, from a slice for each tap of each axis in turn.
TensorId combine_taps(Translator& graph, TensorId x, const Pool& op, const Shape& output) {
  const bool is_max = op.kind == PoolKind::Max;
  Window window = op.window;
  x = pad_for(graph, x, window, is_max ? lowest_value(graph, x) : kNoTensor);
  for (int axis = 1; axis <= std::ssize(window); ++axis) {
    const WindowAxis& taps = window[axis - 1];
    const auto tap = [&, all = x](int64_t i) {
      return slice(graph, all, axis, i * taps.dilation, output[axis], taps.stride);
    };
    x = tap(0);
    for (int64_t i = 1; i < taps.size; ++i) x = binary(graph, is_max ? BinaryKind::Max : BinaryKind::Add, x, tap(i));
  }
  return x;
}

TensorId clipped_to(Translator& graph, TensorId x, Clamp clamp, const TensorType& output) {
  return graph.add(Unary{UnaryKind::Clip, clamp.min, clamp.max}, {x}, output);
}

/// TFLite's pool cannot change the scale, and doing so afterwards would round twice.
TensorId rescaling_average(Translator& graph, const Node& node, const Pool& op) {
  const TensorId x = node.input(0);
  const TensorType output = graph.type(node.output());
  const Shape image = graph.shape(x);
  require_supported(counts_all_padding(op, image), "its divisors differ");
  if (op.window[0].size == image[1] && op.window[1].size == image[2] &&
      padding_for(op.window, image) == Padding::Valid) {
    return clipped_to(graph, graph.add(Reduce{ReduceKind::Mean, {1, 2}}, {x}, output), op.clamp, output);
  }
  const Quantization share{{1 / static_cast<float>(tap_count(op.window))}, {0}};
  const TensorId weights = broadcast(graph, graph.add_scalar(1, {DataType::Int8, share}),
                                     {image.back(), op.window[0].size, op.window[1].size, 1});
  return graph.add(Conv{op.window, image.back(), op.clamp}, {x, weights}, output);
}

}  // namespace

std::optional<Padding> padding_for(const Window& window, const Shape& image) {
  bool valid = true;
  bool same = true;
  for (size_t i = 0; i < window.size(); ++i) {
    const int64_t length = image[i + 1];
    WindowAxis usual = window[i];
    usual.pad_same(length);
    valid = valid && window[i].pad_before == 0 && padding_read(window[i], length) == 0;
    same = same && window[i].pad_before == usual.pad_before &&
           window[i].output_length(length) == usual.output_length(length);
  }
  return valid ? std::optional(Padding::Valid) : same ? std::optional(Padding::Same) : std::nullopt;
}

TensorId pad_for(Translator& graph, TensorId image, Window& window, TensorId value) {
  const Shape none(graph.rank(image));
  Pad pad{none, none};
  for (size_t i = 0; i < window.size(); ++i) {
    pad.after[i + 1] = padding_read(window[i], graph.dimension(image, static_cast<int64_t>(i) + 1));
    pad.before[i + 1] = std::exchange(window[i].pad_before, 0);
    window[i].pad_after = 0;
  }
  return pad.before == none && pad.after == none ? image : graph.add(std::move(pad), {image, value});
}

Options window_options(const Window& window, Padding padding) {
  const WindowAxis& depth = window.front();
  const WindowAxis& height = window[window.size() - 2];
  const WindowAxis& width = window.back();
  const auto narrow = [](int64_t value) { return static_cast<int32_t>(value); };
  return {.padding = padding,
          .stride_d = narrow(depth.stride),
          .stride_h = narrow(height.stride),
          .stride_w = narrow(width.stride),
          .dilation_d = narrow(depth.dilation),
          .dilation_h = narrow(height.dilation),
          .dilation_w = narrow(width.dilation),
          .filter_h = narrow(height.size),
          .filter_w = narrow(width.size)};
}

TensorId decompose_pool(Translator& graph, const Node& node, const Pool& op) {
  const TensorId x = node.input(0);
  Shape image = graph.shape(x);
  if (op.kind == PoolKind::Max || (fits_builtin(op.window) && pool_padding(op, image))) return kNoTensor;
  if (counts_all_padding(op, image)) {
    if (fits_builtin(op.window)) return kNoTensor;
    const TensorId share = graph.add_scalar(1 / static_cast<double>(tap_count(op.window)));
    return graph.add(Binary{BinaryKind::Mul, op.clamp},
                     {combine_taps(graph, x, op, graph.shape(node.output())), share});
  }
  // Divides by the whole window, and then puts right the averages at the edges.
  const Pool wanted{op.kind, op.window, op.counted_padding};
  Pool uniform{op.kind, op.window};
  for (const WindowAxis& axis : op.window) uniform.counted_padding.push_back({axis.pad_before, axis.pad_after});
  image.front() = image.back() = 1;
  const TensorId ones = broadcast(graph, graph.add_scalar(1), image);
  const TensorId filled =
      binary_scalar(graph, BinaryKind::Max, graph.add(uniform, {ones}), std::numeric_limits<float>::min());
  const TensorId factors = binary(graph, BinaryKind::Div, graph.add(wanted, {ones}), filled);
  return graph.add(Binary{BinaryKind::Mul, op.clamp}, {graph.add(uniform, {x}), factors});
}

TensorId write_pool(Translator& graph, const Node& node, const Pool& op) {
  const TensorType output = graph.type(node.output());
  const bool is_max = op.kind == PoolKind::Max;
  TensorId x = node.input(0);
  const TensorType input = graph.type(x);
  if (is_max && (!fits_builtin(op.window) || (is_integer(input.element) && !is_quantized(input)))) {
    return clipped_to(graph, combine_taps(graph, x, op, output.shape), op.clamp, output);
  }
  require_supported(fits_builtin(op.window), "TFLite's pools have two axes and no dilation");
  if (ElementType(input) != output) {
    if (!is_max) return rescaling_average(graph, node, op);
    return clipped_to(graph, graph.add(Pool{op.kind, op.window}, {x}), op.clamp, output);
  }
  Window window = op.window;
  const std::optional<Padding> padding = pool_padding(op, input.shape);
  require_supported(padding || is_max || counts_all_padding(op, input.shape), "its divisors differ");
  if (!padding) x = pad_for(graph, x, window, is_max ? lowest_value(graph, x) : kNoTensor);
  Options options = window_options(window, padding.value_or(Padding::Valid));
  return graph.with_clamp(output, op.clamp, [&](Activation activation) {
    options.activation = activation;
    return graph.builtin(is_max ? "MAX_POOL_2D" : "AVERAGE_POOL_2D", {x}, output, options);
  });
}

}  // namespace edgewise::tflite
