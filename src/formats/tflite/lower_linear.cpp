// Convolutions and matrix products.
#include <cstring>

#include "formats/tflite/lower.h"
#include "formats/tflite/products.h"
#include "formats/tflite/windows.h"
#include "ops/block_dense.h"
#include "ops/block_weights.h"
#include "ops/compose.h"
#include "ops/convert.h"
#include "ops/stored_matrix.h"

namespace edgewise::tflite {
namespace {

/// Of weights [O, window..., C].
Shape window_sizes(const Shape& weights) { return {weights.begin() + 1, weights.end() - 1}; }

TensorId ranked_input(const Lowering& graph, size_t index, int rank) {
  shape_of_rank(graph, graph.input(index), rank);
  return graph.input(index);
}

/// The bias's type decides how int16 sums are rounded, so an operator that asks for int32 gets one even if it has none.
TensorId bias_for(Lowering& graph, const Options& options, TensorId x, TensorId weights, TensorId bias) {
  const Shape shape = {graph.dimension(weights, 0)};
  if (bias != kNoTensor)
    return reshape(graph, graph.element(x) == DataType::Float32 ? as_float(graph, bias) : bias, shape);
  const bool narrow_sums = graph.element(x) == DataType::Int16 && options.quantized_bias_type == TfliteType::Int32;
  return narrow_sums ? filled_with(graph, 0, {DataType::Int32, shape}) : kNoTensor;
}

/// Only the uint8 convolutions have one multiplier for the whole tensor.
Rounding convolution_rounding(DataType input) {
  return input == DataType::UInt8 ? Rounding::FixedPointFloatProduct : Rounding::FixedPoint;
}

/// Takes weights [O, window..., C / groups].
void convolve(Lowering& graph, const OperatorView& op, TensorId weights, bool depthwise) {
  const TensorId x = operand(graph, 0);
  const Shape shape = graph.shape(weights);
  Conv conv{.window = window_over(graph.extents(x), window_sizes(shape), op.options),
            .clamp = op.clamp(),
            .rounding = convolution_rounding(graph.element(x))};
  const int64_t channels = graph.dimension(x, -1);
  require(shape.back() > 0 && channels % shape.back() == 0, "weights of shape {} do not fit {} channels", Dims{shape},
          channels);
  conv.groups = channels / shape.back();
  if (is_hybrid(graph, x, weights)) {
    const std::vector<float> scales = graph.type(weights).quantization.scales;
    const bool one_scale = std::ranges::adjacent_find(scales, std::not_equal_to()) == scales.end();
    conv.input_quantization = one_scale && !depthwise && conv.groups == 1 ? InputQuantization::SymmetricRows
                                                                          : InputQuantization::AsymmetricRows;
  }
  const TensorId bias = bias_for(graph, op.options, x, weights, graph.optional_input(2));
  graph.set_output(graph.add(conv, {x, weights_for(graph, x, weights), bias}, op.result()));
}

struct TransposedOperands {
  TensorId x;
  TensorId weights;  ///< [O, window..., C]
  TensorId bias;
  Extents output_shape;
};

/// The padding is that of the convolution that would lead from the output back to the input.
void convolve_transposed(Lowering& graph, const OperatorView& op, const Options& options,
                         const TransposedOperands& in) {
  validate({DataType::Float32, in.output_shape.current()});
  TransposedConv conv{.window = window_over(in.output_shape, window_sizes(graph.shape(in.weights)), options),
                      .clamp = op.clamp(),
                      .rounding = convolution_rounding(graph.element(in.x))};
  const Extents input = shape_of_rank(graph, in.x, graph.rank(in.weights));
  for (size_t i = 0; i < conv.window.size(); ++i) {
    WindowAxis& axis = conv.window[i];
    const Extent excess = (input[i + 1] - 1) * axis.stride + axis.extent() - in.output_shape[i + 1];
    axis.pad_after = excess.settled() - axis.pad_before;
  }
  if (is_hybrid(graph, in.x, in.weights)) conv.input_quantization = InputQuantization::AsymmetricRows;
  const TensorId bias = bias_for(graph, options, in.x, in.weights, in.bias);
  graph.set_output(graph.add(conv, {in.x, weights_for(graph, in.x, in.weights), bias}, op.result()));
}

/// From blocks of 4 rows by 16 columns, with each value's top bit flipped, to plain [O, K].
TensorId unshuffle(Lowering& graph, TensorId weights) {
  const TensorType type = graph.type(weights);
  const TensorId flipped = binary_scalar(graph, BinaryKind::Xor, unquantized(graph, weights), 0x80);
  const TensorId blocks = reshape(graph, flipped, {type.shape[0] / 4, type.shape[1] / 16, 4, 16});
  return reinterpret(graph, reshape(graph, transpose(graph, blocks, {0, 2, 1, 3}), type.shape), type);
}

TensorId quantized_dense(Lowering& graph, const OperatorView& op, TensorId x, TensorId weights, TensorId bias) {
  if (graph.element(weights) == DataType::Int16) {
    const TensorId real = float_dense(graph, op.options, as_float(graph, x), weights, bias, op.clamp());
    return graph.add(Quantize{}, {real}, op.result());
  }
  const bool per_channel = graph.type(weights).quantization.per_axis();
  const Dense dense{op.clamp(), per_channel ? Rounding::FixedPoint : Rounding::FixedPointFloatProduct};
  return graph.add(dense, {x, weights, bias}, op.result());
}

/// Large int4 weights with a scale for each row, as a block for each row. Any others are returned as they are.
TensorId rows_as_blocks(Lowering& graph, const TfliteTensor& declared, TensorId weights) {
  const TensorType type = graph.type(weights);
  if (declared.type != TfliteType::Int4 || !is_quantized(type) || type.quantization.axis != 0 ||
      type.size() < kLargeMatrix || type.shape[1] % kRoundedInputs != 0) {
    return weights;
  }
  std::vector<double> scales(type.shape[0]);
  for (size_t row = 0; row < scales.size(); ++row) scales[row] = type.quantization.scale(row);
  return graph.add(DequantizeBlocks{4, type.shape[1]},
                   {unquantized(graph, weights), graph.add_numbers({DataType::Float32, {type.shape[0]}}, scales)});
}

/// TFLite rounds a layer's input to 8 bits if it reads quantised weights itself, rather than through a DEQUANTIZE.
TensorId real_dense(Lowering& graph, const OperatorView& op, TensorId x, TensorId weights, TensorId bias) {
  const TfliteTensor& declared = op.declared_input(1);
  const Clamp clamp = op.clamp();
  const TensorId result =
      declared.type == TfliteType::Int4
          ? dense_on_blocks(graph, x, rows_as_blocks(graph, declared, weights), bias, /*may_round=*/true)
          : kNoTensor;
  if (result == kNoTensor) return float_dense(graph, op.options, x, weights, bias, clamp);
  return clamp.is_open() ? result : unary(graph, UnaryKind::Clip, result, clamp.min, clamp.max);
}

}  // namespace

void lower_conv_2d(Lowering& graph, const OperatorView& op) { convolve(graph, op, ranked_input(graph, 1, 4), false); }

void lower_conv_3d(Lowering& graph, const OperatorView& op) {
  convolve(graph, op, move_axis(graph, ranked_input(graph, 1, 5), -1, 0), false);
}

void lower_depthwise_conv(Lowering& graph, const OperatorView& op) {
  const TensorId weights = ranked_input(graph, 1, 4);
  require(graph.dimension(weights, 0) == 1, "depthwise weights cannot be {}", graph.type(weights));
  convolve(graph, op, transpose(graph, weights, {3, 1, 2, 0}), true);
}

void lower_transpose_conv(Lowering& graph, const OperatorView& op) {
  convolve_transposed(
      graph, op, op.options,
      {operand(graph, 2), ranked_input(graph, 1, 4), graph.optional_input(3), graph.traced_integers(graph.input(0))});
}

void lower_conv_3d_transpose(Lowering& graph, const OperatorView& op) {
  const TensorId weights = move_axis(graph, ranked_input(graph, 1, 5), 3, 0);
  convolve_transposed(graph, op, op.options,
                      {operand(graph, 2), weights, graph.optional_input(3), graph.traced_integers(graph.input(0))});
}

void lower_mediapipe_transpose_conv(Lowering& graph, const OperatorView& op) {
  // The options are the start of a C struct, in whose enumeration 1 is "same" and 2 is "valid".
  struct {
    int32_t padding, stride_w, stride_h;
  } stored{};
  require(op.custom_options().size() >= sizeof(stored), "its options are missing");
  std::memcpy(&stored, op.custom_options().data(), sizeof(stored));
  require_supported(op.custom_options().text().find_first_not_of('\0', sizeof(stored)) == std::string_view::npos,
                    "options beyond the padding and the strides are not supported");
  const Options options{.padding = stored.padding == 1 ? Padding::Same : Padding::Valid,
                        .stride_h = stored.stride_h,
                        .stride_w = stored.stride_w};
  const Extents input = shape_of_rank(graph, graph.input(0), 4);
  const Shape weights = shape_of_rank(graph, graph.input(1), 4);
  const auto length = [&](int axis, int64_t stride) {
    const int64_t overhang = weights[axis] - stride;
    return input[axis] * stride + (options.padding == Padding::Same ? std::min<int64_t>(overhang, 0) : overhang);
  };
  const Extents output = {input[0], length(1, options.stride_h), length(2, options.stride_w), weights[0]};
  convolve_transposed(graph, op, options, {graph.input(0), graph.input(1), graph.optional_input(2), output});
}

void lower_fully_connected(Lowering& graph, const OperatorView& op) {
  TensorId x = operand(graph, 0);
  TensorId weights = ranked_input(graph, 1, 2);
  if (op.mode("weights_format", 1) != 0) weights = unshuffle(graph, weights);
  const int64_t depth = graph.dimension(weights, 1);
  if (!op.options.keep_dims) {
    const int rank = graph.rank(x);
    require(depth > 0 ? graph.count(x) % depth == 0 : rank > 0, "{} cannot be cut into rows of {}",
            current_type(graph, x), depth);
    x = reshape(graph, x, {depth > 0 ? graph.count(x) / depth : graph.extents(x).product(0, rank - 1), depth});
  }
  const TensorId bias = bias_for(graph, op.options, x, weights, graph.optional_input(2));
  graph.set_output(graph.element(x) == DataType::Float32 ? real_dense(graph, op, x, weights, bias)
                                                         : quantized_dense(graph, op, x, weights, bias));
}

void lower_batch_matmul(Lowering& graph, const OperatorView& op) {
  // An int32 result is the product of the stored values, whatever their zero points.
  const bool raw = op.result().element == DataType::Int32;
  const auto factor = [&](size_t index) {
    return raw ? unquantized(graph, graph.input(index)) : operand(graph, index);
  };
  const TensorId a = op.options.adjoint_x ? move_axis(graph, factor(0), -1, -2) : factor(0);
  TensorId b = factor(1);
  if (!is_hybrid(graph, a, b)) {
    return graph.set_output(
        graph.add(MatMul{op.options.adjoint_y, Rounding::FixedPointFloatProduct}, {a, b}, op.result()));
  }
  if (!op.options.adjoint_y) b = move_axis(graph, b, -1, -2);
  const int64_t units = graph.dimension(b, -2);
  const int64_t depth = graph.dimension(b, -1);
  if (graph.size(b) != units * depth || graph.rank(b) > graph.rank(a)) {
    return graph.set_output(graph.add(MatMul{.transpose_b = true}, {a, as_float(graph, b)}));
  }
  graph.set_output(float_dense(graph, op.options, a, reshape(graph, b, {units, depth}), kNoTensor));
}

}  // namespace edgewise::tflite
