// Convolutions and matrix products.
#include <cmath>

#include "formats/tflite/write/rows.h"
#include "formats/tflite/write/weights.h"

namespace edgewise::tflite {
namespace {

bool has_usual_scales(const TensorType& weights) {
  return std::ranges::all_of(weights.quantization.scales,
                             [](float scale) { return scale > 0 && std::isnormal(scale); });
}

/// For weights without a zero point. TFLite's kernels for signed values take no others.
bool is_symmetric(const TensorType& weights) {
  const Quantization& quantization = weights.quantization;
  return weights.element == DataType::Int8 && !quantization.empty() &&
         std::ranges::all_of(quantization.zero_points, [](int32_t zero_point) { return zero_point == 0; }) &&
         has_usual_scales(weights);
}

/// Each stored value less its zero point, as float32.
TensorId steps_of(Translator& graph, TensorId x) {
  Quantization unit = graph.type(x).quantization;
  std::ranges::fill(unit.scales, 1);
  return graph.real(graph.relabel(x, unit));
}

/// The int32 sums of a layer or a matrix product, each of `depth` products. TFLite can form them only in float32, which
/// is exact up to 2^24, so the first operand is taken in digits that are small enough for that.
TensorId exact_sums(Translator& graph, const Op& op, TensorId x, TensorId weights, int64_t depth) {
  using enum BinaryKind;
  const double largest_digit = 0x1p24 / (static_cast<double>(depth) * most_steps(graph.type(weights)));
  require_supported(largest_digit >= 2, "TFLite cannot add up {} products of integers exactly", depth);
  const double base = std::exp2(std::floor(std::log2(largest_digit)));
  const TensorId factors = steps_of(graph, weights);
  const auto sums_of = [&](TensorId digit) {
    return cast(graph, unary(graph, UnaryKind::Round, graph.add(op, {digit, factors})), DataType::Int32);
  };
  std::vector<TensorId> low_digits;
  TensorId rest = steps_of(graph, x);
  for (double most = most_steps(graph.type(x)); most > largest_digit; most = std::ceil(most / base)) {
    const TensorId high = unary(graph, UnaryKind::Floor, binary_scalar(graph, Mul, rest, 1 / base));
    low_digits.push_back(binary(graph, Sub, rest, binary_scalar(graph, Mul, high, base)));
    rest = high;
  }
  TensorId sums = sums_of(rest);
  for (auto digit = low_digits.rbegin(); digit != low_digits.rend(); ++digit)
    sums = binary(graph, Add, binary_scalar(graph, Mul, sums, base), sums_of(*digit));
  return sums;
}

Quantization bias_quantization(Translator& graph, const Node& node) {
  return sum_quantization(graph.type(node.input(1)).quantization, graph.type(node.input(0)).quantization.scale());
}

/// A vector that is labelled with the scale of the sums. TFLite's convolutions always need one.
TensorId bias_of(Translator& graph, const Node& node) {
  const Shape shape{graph.dimension(node.input(1), 0)};
  const DataType input = graph.element(node.input(0));
  const DataType usual = is_float(input) ? input : input == DataType::Int16 ? DataType::Int64 : DataType::Int32;
  const TensorId bias = node.input(2) != kNoTensor ? node.input(2) : graph.add_constant(Tensor({usual, shape}));
  return graph.relabel(reshape(graph, bias, shape), is_float(input) ? Quantization() : bias_quantization(graph, node));
}

template <typename Layer>
TensorId in_float(Translator& graph, const Node& node, Layer op) {
  const InputQuantization rule = std::exchange(op.input_quantization, InputQuantization::None);
  const TensorType output = graph.type(node.output());
  if (output.element == DataType::Int32 && !is_quantized(output)) {  // Raw sums.
    const int64_t depth = graph.size(node.input(1)) / graph.dimension(node.input(1), 0);
    const TensorId sums = exact_sums(graph, op, node.input(0), node.input(1), depth);
    return node.input(2) == kNoTensor ? sums : binary(graph, BinaryKind::Add, sums, graph.relabel(node.input(2), {}));
  }
  const TensorId bias = graph.real(bias_of(graph, node));
  const TensorId x = rule == InputQuantization::AsymmetricTensor ? dynamically_rounded(graph, node.input(0))
                                                                 : graph.real(node.input(0));
  return graph.requantize(graph.add(op, {x, graph.real(node.input(1)), bias}), output);
}

/// The most that rounding the weights again moves a channel's result, for inputs of magnitude 1 and random sign.
double rounding_drift(const Tensor& exact, const Tensor& rounded) {
  const int64_t depth = product(exact.shape(), 1, exact.rank());
  double most = 0;
  for (int64_t channel = 0; channel < exact.shape().front(); ++channel) {
    const double scale = rounded.quantization().scale(channel);
    double squares = 0;
    for (int64_t i = channel * depth; i < (channel + 1) * depth; ++i)
      squares += std::pow(rounded.data<int8_t>()[i] * scale - exact.data<float>()[i], 2);
    most = std::max(most, squares);
  }
  return std::sqrt(most);
}

TensorId largest_magnitude(Translator& graph, TensorId x) {
  return reduce(graph, ReduceKind::Max, reshape(graph, unary(graph, UnaryKind::Abs, x), {graph.size(x)}), {0}, false);
}

/// The layer's very results from symmetric weights: it reads each input several times, and each reading takes up to 127
/// of its weight's steps.
template <typename Layer>
TensorId with_repeated_inputs(Translator& graph, const Node& node, const Layer& op) {
  const TensorId steps = steps_of(graph, node.input(1));
  std::vector<TensorId> shares;
  for (TensorId rest = steps; graph.scalar_value(largest_magnitude(graph, rest)) > 0.0;) {
    shares.push_back(unary(graph, UnaryKind::Clip, rest, -127, 127));
    rest = binary(graph, BinaryKind::Sub, rest, shares.back());
  }
  Quantization symmetric = graph.type(node.input(1)).quantization;
  std::ranges::fill(symmetric.zero_points, 0);
  const TensorId weights = graph.relabel(cast(graph, concat(graph, shares, -1), DataType::Int8), symmetric);

  Shape shape = graph.shape(node.input(0));
  const int64_t depth = graph.dimension(steps, -1);
  const TensorId groups =
      depth == shape.back() ? node.input(0) : reshape(graph, node.input(0), {product(shape) / depth, depth});
  shape.back() *= std::ssize(shares);
  const TensorId x = reshape(graph, concat(graph, std::vector(shares.size(), groups), -1), shape);
  return graph.add(op, {x, weights, node.input(2)}, graph.type(node.output()));
}

/// Channels whose steps from the zero point fit in 127 keep their scale, and so their very values. The others are
/// rounded again, unless that would move results by over half a step for inputs of a quarter of their limit.
template <typename Layer>
TensorId with_symmetric_weights(Translator& graph, const Node& node, const Layer& op) {
  const TensorType x = graph.type(node.input(0));
  const TensorType given = graph.type(node.input(1));
  const TensorType output = graph.type(node.output());
  const float input_scale = x.quantization.scale();
  const TensorId real_bias = graph.real(bias_of(graph, node));
  const TensorId real_weights = graph.real(node.input(1));
  const ConstantValues bias_values(graph.graph().tensors[real_bias]);
  const std::vector<double> bias(bias_values->values<float>().begin(), bias_values->values<float>().end());
  const ConstantValues exact(graph.graph().tensors[real_weights]);
  const Tensor weights = symmetric_weights(*exact, bias, input_scale, given.quantization);
  if (rounding_drift(*exact, weights) * most_steps(x) * input_scale / 4 > output.quantization.scale() / 2) {
    const bool can_split = is_8_bit(given.element) && has_usual_scales(given);
    return can_split ? with_repeated_inputs(graph, node, op) : in_float(graph, node, op);
  }
  const std::vector<TensorId> inputs{node.input(0), graph.add_constant(weights),
                                     graph.add_constant(integer_bias(bias, weights.quantization(), input_scale))};
  return graph.add(op, inputs, output);
}

/// Restates a layer whose types TFLite's kernels do not take together. kNoTensor if they do.
template <typename Layer>
TensorId with_usable_types(Translator& graph, const Node& node, const Layer& op, bool has_quantized_kernel) {
  const TensorType x = graph.type(node.input(0));
  const TensorType weights = graph.type(node.input(1));
  const TensorType output = graph.type(node.output());
  if (is_float(weights.element)) return kNoTensor;
  const bool constant =
      graph.is_constant(node.input(1)) && (node.input(2) == kNoTensor || graph.is_constant(node.input(2)));
  if (!has_quantized_kernel || !constant || !is_quantized(weights)) return in_float(graph, node, op);
  if (is_float(x.element)) {
    return is_symmetric(weights) && !std::is_same_v<Layer, TransposedConv> ? kNoTensor : in_float(graph, node, op);
  }
  const auto is_usual = [](const TensorType& type) {
    return is_quantized(type) && type.quantization.scale() > 0 &&
           (is_8_bit(type.element) || (type.element == DataType::Int16 && type.quantization.zero_point() == 0));
  };
  if (!is_usual(x) || !is_usual(output) || size_of(x.element) != size_of(output.element))
    return in_float(graph, node, op);
  // LiteRT's default delegate fails on a file in which one step of a sum is 256 of the output.
  if (std::ranges::max(weights.quantization.scales) * x.quantization.scale() >= 255 * output.quantization.scale())
    return in_float(graph, node, op);
  if (x.element == DataType::UInt8 || output.element == DataType::UInt8) {
    if (x.element == weights.element && x.element == output.element && !weights.quantization.per_axis())
      return kNoTensor;
    const auto as_int8 = [](const TensorType& type) {
      return type.element == DataType::UInt8 ? other_sign(type) : type;
    };
    const std::vector<TensorId> inputs{graph.requantize(node.input(0), as_int8(x)), node.input(1), node.input(2)};
    return graph.requantize(graph.add(op, inputs, as_int8(output)), output);
  }
  return is_symmetric(weights) ? kNoTensor : with_symmetric_weights(graph, node, op);
}

/// Writes a layer whose last input is its bias.
TensorId write_layer(Translator& graph, std::string_view name, const std::vector<TensorId>& inputs,
                     const TensorType& output, Options options, Clamp clamp) {
  if (output.element == DataType::Int16 && graph.element(inputs.back()) == DataType::Int32) {
    options.quantized_bias_type = TfliteType::Int32;
  }
  return graph.with_clamp(output, clamp, [&](Activation activation) {
    options.activation = activation;
    return graph.builtin(name, inputs, output, options);
  });
}

/// A convolution for each group, side by side.
TensorId group_by_group(Translator& graph, const Node& node, Conv op) {
  const int64_t groups = std::exchange(op.groups, 1);
  const TensorId bias = bias_of(graph, node);
  std::vector<TensorId> parts;
  for (int64_t group = 0; group < groups; ++group) {
    const auto share = [&](TensorId id, int axis) {
      const int64_t length = graph.dimension(id, axis) / groups;
      return slice(graph, id, axis, group * length, length);
    };
    parts.push_back(graph.add(op, {share(node.input(0), -1), share(node.input(1), 0), share(bias, 0)}));
  }
  return concat(graph, parts, -1);
}

/// Weights [O, H, W, 1] as [1, H, W, O]. The kernel for float inputs needs a scale for each channel.
TensorId depthwise_weights(Translator& graph, TensorId weights, bool float_input) {
  Quantization quantization = graph.type(weights).quantization;
  if (float_input && quantization.scales.size() == 1) {
    quantization.scales.resize(graph.dimension(weights, 0), quantization.scale());
    quantization.zero_points.resize(quantization.scales.size());
  }
  return transpose(graph, graph.relabel(weights, quantization), {3, 1, 2, 0});
}

/// Puts `stride - 1` zeros after each position of an axis.
TensorId spread_out(Translator& graph, TensorId x, int axis, int64_t stride) {
  if (stride == 1) return x;
  Shape shape = graph.shape(x);
  const TensorId rows = reshape(graph, x, {product(shape, 0, axis + 1), 1, product(shape, axis + 1, graph.rank(x))});
  shape[axis] *= stride;
  return reshape(graph, graph.add(Pad{{0, 0, 0}, {0, stride - 1, 0}}, {rows}), shape);
}

/// Any transposed convolution is a plain one, with reversed weights, over the input with zeros between its values.
TensorId as_plain_convolution(Translator& graph, const Node& node, const TransposedConv& op) {
  const TensorType output = graph.type(node.output());
  Conv conv{op.window, op.groups, op.clamp, op.rounding};
  TensorId x = node.input(0);
  TensorId weights = node.input(1);
  for (int axis = 1; axis <= std::ssize(conv.window); ++axis) {
    WindowAxis& window = conv.window[axis - 1];
    x = spread_out(graph, x, axis, std::exchange(window.stride, 1));
    weights = slice(graph, weights, axis, window.size - 1, window.size, -1);
    window.pad_before = window.extent() - 1 - window.pad_before;
    window.pad_after = output.shape[axis] + window.extent() - 1 - window.pad_before - graph.dimension(x, axis);
    const int64_t first = std::max<int64_t>(-window.pad_before, 0);
    x = slice(graph, x, axis, first, graph.dimension(x, axis) - first + std::min<int64_t>(window.pad_after, 0));
    window.pad_before += first;
    window.pad_after = std::max<int64_t>(window.pad_after, 0);
  }
  return graph.add(conv, {x, weights, node.input(2)}, output);
}

}  // namespace

TensorId write_conv(Translator& graph, const Node& node, const Conv& op) {
  require_supported(op.window.size() <= 3, "TFLite's convolutions have at most three spatial axes");
  const bool planar = op.window.size() == 2;
  if (const TensorId restated = with_usable_types(graph, node, op, planar); restated != kNoTensor) return restated;
  if (!planar && op.groups > 1) return group_by_group(graph, node, op);
  const TensorType output = graph.type(node.output());
  TensorId x = node.input(0);
  Window window = op.window;
  const std::optional<Padding> padding = padding_for(window, graph.shape(x));
  if (!padding) x = pad_for(graph, x, window);
  Options options = window_options(window, padding.value_or(Padding::Valid));

  const bool depthwise = op.groups > 1 && op.groups == graph.dimension(x, -1);
  options.depth_multiplier = static_cast<int32_t>(output.shape.back() / op.groups);
  const TensorId weights = depthwise ? depthwise_weights(graph, node.input(1), is_float(output.element))
                           : planar  ? node.input(1)
                                     : move_axis(graph, node.input(1), 0, -1);
  const char* name = depthwise ? "DEPTHWISE_CONV_2D" : planar ? "CONV_2D" : "CONV_3D";
  return write_layer(graph, name, {x, weights, bias_of(graph, node)}, output, options, op.clamp);
}

TensorId write_transposed_conv(Translator& graph, const Node& node, const TransposedConv& op) {
  if (const TensorId restated = with_usable_types(graph, node, op, true); restated != kNoTensor) return restated;
  if (op.window.size() != 2 || op.groups > 1) return as_plain_convolution(graph, node, op);
  const TensorType output = graph.type(node.output());
  const Shape input = graph.shape(node.input(0));
  // Without padding the kernel gives the whole result, from which the node's is then cut.
  TensorType whole = output;
  bool is_same = true;
  for (const int axis : {1, 2}) {
    const WindowAxis& window = op.window[axis - 1];
    if (window.dilation > 1 || window.pad_before < 0 || -window.pad_after >= window.stride) {
      return as_plain_convolution(graph, node, op);
    }
    whole.shape[axis] += window.pad_before + std::max<int64_t>(window.pad_after, 0);
    WindowAxis same = window;
    same.pad_same(output.shape[axis]);
    is_same = is_same && same.pad_before == window.pad_before && output.shape[axis] == input[axis] * window.stride;
  }
  if (is_same) whole = output;
  const TensorId result = write_layer(
      graph, "TRANSPOSE_CONV", {graph.parameters(whole.shape), node.input(1), node.input(0), bias_of(graph, node)},
      whole, window_options(op.window, is_same ? Padding::Same : Padding::Valid), op.clamp);
  if (whole == output) return result;
  Slice crop;
  for (const int64_t length : output.shape) crop.axes.push_back({0, length});
  for (const int axis : {1, 2}) crop.axes[axis].start = op.window[axis - 1].pad_before;
  return graph.add(crop, {result});
}

TensorId write_dense(Translator& graph, const Node& node, const Dense& op) {
  if (const TensorId restated = with_usable_types(graph, node, op, true); restated != kNoTensor) return restated;
  const TensorType output = graph.type(node.output());
  if (output.rank() > kUsualRank) {
    const Shape rows{product(output.shape, 0, output.rank() - 1), graph.dimension(node.input(0), -1)};
    return reshape(graph, graph.add(op, {reshape(graph, node.input(0), rows), node.input(1), node.input(2)}, output),
                   output.shape);
  }
  const bool asymmetric = op.input_quantization > InputQuantization::SymmetricRows;
  return write_layer(graph, "FULLY_CONNECTED", {node.input(0), node.input(1), bias_of(graph, node)}, output,
                     {.keep_dims = output.rank() != 2, .asymmetric_quantize_inputs = asymmetric}, op.clamp);
}

TensorId write_matmul(Translator& graph, const Node& node, const MatMul& op) {
  const TensorType output = graph.type(node.output());
  const TensorId a = node.input(0);
  const TensorId b = node.input(1);
  if (is_integer(output.element) && !is_quantized(output)) {
    require_supported(size_of(graph.element(a)) <= 2, "TFLite cannot multiply matrices of {}", graph.element(a));
    return cast(graph, exact_sums(graph, op, a, b, graph.dimension(a, -1)), output.element);
  }
  if (output.rank() > kUsualRank) {
    const auto stacked = [&](TensorId id) {
      Shape shape(output.shape.begin(), output.shape.end() - 2);
      const Shape matrices{product(shape), graph.dimension(id, -2), graph.dimension(id, -1)};
      shape.insert(shape.end(), matrices.begin() + 1, matrices.end());
      return reshape(graph, broadcast(graph, id, shape), matrices);
    };
    return reshape(graph, graph.add(op, {stacked(a), stacked(b)}, output), output.shape);
  }
  require_supported(graph.element(a) == output.element && graph.element(b) == output.element &&
                        !graph.type(b).quantization.per_axis(),
                    "its operands differ in type");
  return graph.builtin("BATCH_MATMUL", {a, b}, output, {.adjoint_y = op.transpose_b});
}

}  // namespace edgewise::tflite
