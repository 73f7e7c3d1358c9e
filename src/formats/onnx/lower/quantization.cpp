#include "formats/onnx/lower/quantization.h"

#include <cmath>

#include "base/checked.h"
#include "formats/onnx/lower/lowerings.h"
#include "formats/onnx/lower/spatial.h"
#include "ops/block_weights.h"
#include "ops/convert.h"
#include "ops/dynamic_quantize.h"

namespace edgewise::onnx {
namespace {

/// The scaling as a tensor's quantisation, if it is constant and the integer kernels could work with it.
std::optional<Quantization> as_quantization(const Scaling& scaling, Value x) {
  const Value& zero_point = scaling.zero_point;
  if (scaling.block > 0 || !scaling.scale.is_constant() || (zero_point && !zero_point.is_constant()))
    return std::nullopt;
  if (scaling.scale.rank() > 1 || (zero_point && zero_point.rank() > 1)) return std::nullopt;
  const std::vector<double> scales = scaling.scale.numbers();
  const std::vector<double> zero_points = zero_point ? zero_point.numbers() : std::vector<double>{0};
  if (scales.empty() || zero_points.empty()) return std::nullopt;
  const size_t count = std::max(scales.size(), zero_points.size());
  require((scales.size() == 1 || scales.size() == count) && (zero_points.size() == 1 || zero_points.size() == count),
          "there are {} scales but {} zero points", scales.size(), zero_points.size());

  Quantization quantization{.axis = count > 1 ? x.axis(scaling.axis) : 0};
  for (size_t i = 0; i < count; ++i) {
    const double scale = scales[i % scales.size()];
    const double zero = zero_points[i % zero_points.size()];
    if (!(scale > 0 && scale <= std::numeric_limits<float>::max() && std::abs(zero) <= UINT16_MAX)) return std::nullopt;
    quantization.scales.push_back(static_cast<float>(scale));
    quantization.zero_points.push_back(static_cast<int32_t>(zero));
  }
  return quantization;
}

/// A scale or a zero point, shaped to broadcast against x and converted to this type.
Value spread(Value parameter, const Scaling& scaling, Value x, DataType element = DataType::Float32) {
  if (!parameter) return parameter;
  parameter = parameter.cast(element);
  if (parameter.size() == 1) return parameter.reshape({});
  if (scaling.block == 0) return parameter.rank() == 1 ? parameter.along(x.axis(scaling.axis), x.rank()) : parameter;
  const int64_t length = x.dimension(scaling.axis);
  require(parameter.dimension(scaling.axis) == divide_up(length, scaling.block), "{} does not fit {} in blocks of {}",
          parameter.type(), x.type(), scaling.block);
  return parameter.repeat(scaling.axis, std::min(scaling.block, length)).slice(scaling.axis, 0, length);
}

Value minus_zero_point(Value x, const Scaling& scaling, DataType element) {
  return scaling.zero_point ? x.cast(element) - spread(scaling.zero_point, scaling, x, element) : x.cast(element);
}

/// An operand of an integer product: with its zero point as its quantisation if that is known, else less its zero
/// point and in a wider type.
Value centered(Value x, Value zero_point, int64_t axis, bool may_be_per_axis) {
  require(is_8_bit(x.element()), "an integer product needs 8-bit operands, not {}", x.type());
  const Scaling scaling{{x.builder(), x.builder().add_scalar(1)}, zero_point, axis};
  const std::optional<Quantization> known = as_quantization(scaling, x);
  if (known && (may_be_per_axis || !known->per_axis())) return x.with_quantization(*known);
  return minus_zero_point(x, scaling, DataType::Int16);
}

Value integer_matmul(Value a, Value a_zero_point, Value b, Value b_zero_point) {
  const Value left = centered(a, a_zero_point, -2, false);
  return matmul(left, centered(b, b_zero_point, -1, true), DataType::Int32);
}

/// Weights whose scale goes into their quantisation if it can. Otherwise it stays in `scale`, to be applied later.
Value with_weight_scale(Value weights, Value& scale, Value zero_point, int axis, bool scale_fits_axis) {
  std::optional<Quantization> known;
  if (scale_fits_axis || scale.size() == 1) known = as_quantization({scale.flatten(), zero_point, axis}, weights);
  if (!known) return centered(weights, zero_point, axis, true);
  scale = {};
  return weights.with_quantization(*known);
}

template <typename Layer>
Layer quantizing_input() {
  return {.rounding = Rounding::NearestEven, .input_quantization = InputQuantization::AsymmetricTensor};
}

/// A weight's zero point, which our convolutions need to know.
Value known_zero_point(NodeLowering& node, size_t index) {
  return node.has_input(index) ? node.int64_vector(node.input_integers(index)) : Value();
}

bool is_matrix_of_blocks(Value x, const Scaling& scaling) {
  if (scaling.block == 0 || !x.is_constant() || x.rank() != 2 || !is_8_bit(x.element())) return false;
  Extents shape = x.shape();
  shape[x.axis(scaling.axis)] = divide_up(x.dimension(scaling.axis), scaling.block);
  const auto fits = [&](Value table) { return table.is_constant() && table.shape() == shape; };
  return fits(scaling.scale) && (!scaling.zero_point || fits(scaling.zero_point));
}

/// In a form that a dense layer can keep packed. `bits` is 0 unless the file's type is narrower than a byte.
Value dequantize_matrix(Value x, const Scaling& scaling, int bits) {
  const int axis = x.axis(scaling.axis);
  const auto in_rows = [&](Value matrix) { return matrix ? matrix.move_axis(axis, 1) : matrix; };
  return in_rows(x)
      .apply(DequantizeBlocks{bits > 0 ? bits : 8, scaling.block},
             {in_rows(scaling.scale), in_rows(scaling.zero_point)})
      .move_axis(1, axis);
}

Scaling scaling_of(NodeLowering& node) {
  return {node.input(1), node.optional_input(2), node.integer("axis", 1),
          std::max<int64_t>(node.integer("block_size", 0), 0)};
}

}  // namespace

Value dequantize(Value x, const Scaling& scaling) {
  require(is_integer(x.element()), "{} cannot be dequantised", x.type());
  if (const auto known = as_quantization(scaling, x)) return x.with_quantization(*known).apply(Dequantize{});
  return minus_zero_point(x.with_quantization({}), scaling, DataType::Float32) * spread(scaling.scale, scaling, x);
}

Value quantize(Value x, const Scaling& scaling, DataType element, int bits) {
  require(is_integer(element), "values cannot be quantised to {}", element);
  x = x.cast(DataType::Float32);
  const std::optional<Quantization> known = as_quantization(scaling, x);
  if (known && bits == 0) return x.apply(Quantize{Rounding::NearestEven}, {}, {element, *known});
  Value steps = (x / spread(scaling.scale, scaling, x))
                    .unary(UnaryKind::Round)
                    .plus_optional(spread(scaling.zero_point, scaling, x));
  if (bits > 0) {
    const auto lowest = static_cast<float>(element == DataType::Int8 ? -(1 << (bits - 1)) : 0);
    steps = steps.unary(UnaryKind::Clip, lowest, lowest + static_cast<float>((1 << bits) - 1));
  }
  return steps.cast(element);
}

Value dynamic_matmul(Value x, Value b, Value scale, Value zero_point) {
  if (b.is_constant() && b.rank() == 2 && (!zero_point || (zero_point.is_constant() && zero_point.rank() <= 1))) {
    const Value weights = with_weight_scale(b.transpose({1, 0}), scale, zero_point, 0, scale.rank() == 1);
    const Value result = x.apply(quantizing_input<Dense>(), {weights});
    return scale ? result * scale : result;
  }
  const std::vector<Value> quantized = x.apply_many(DynamicQuantize{});
  return integer_matmul(quantized[0], quantized[2], b, zero_point).cast(DataType::Float32) * (quantized[1] * scale);
}

void lower_quantize_linear(NodeLowering& node) {
  node.ignore({"saturate"});  // It applies only to float8 results, which are refused.
  const int64_t stated_code = node.integer("output_dtype", 0);
  const int64_t code = node.has_input(2) && node.stored_code(2) != 0 ? node.stored_code(2) : stated_code;
  const DataType element = node.has_input(2) ? node.raw(2).element()
                           : code != 0       ? widened_data_type(code)
                                             : DataType::UInt8;
  require(stated_code == 0 || (stated_code == code && widened_data_type(code) == element),
          "the output_dtype {} is not the zero point's type", stated_code);

  Value x = node.input(0);
  Scaling scaling = scaling_of(node);
  const int64_t precision = node.integer("precision", 0);
  if (precision != 0 && data_type(precision) != DataType::Float32) {
    const DataType divided_in = data_type(precision);
    require(is_float(divided_in), "a division cannot have the precision {}", divided_in);
    const auto rounded = [&](Value values) { return values.cast(divided_in).cast(DataType::Float64); };
    x = rounded(rounded(x) / rounded(spread(scaling.scale, scaling, x))).unary(UnaryKind::Round);
    scaling.scale = node.scalar(1, DataType::Float32);
  }
  node.set_output(quantize(x, scaling, element, narrow_bits(code)));
}

void lower_dequantize_linear(NodeLowering& node) {
  const Scaling scaling = scaling_of(node);
  const Value real = is_matrix_of_blocks(node.raw(0), scaling)
                         ? dequantize_matrix(node.raw(0), scaling, narrow_bits(node.stored_code(0)))
                         : dequantize(node.raw(0), scaling);
  const int64_t code = node.integer("output_dtype", 0);
  node.set_raw_output(0, real.cast(code != 0 ? data_type(code) : node.raw(1).element()));
}

void lower_dynamic_quantize_linear(NodeLowering& node) {
  std::vector<Value> results = node.input(0).apply_many(DynamicQuantize{});
  // Often a layer quantises the values itself, and only the scale is still read.
  results[1] = node.input(0).apply(DynamicScale{}).reshape({});
  node.set_outputs(results);
}

void lower_matmul_integer(NodeLowering& node) {
  node.set_output(integer_matmul(node.input(0), node.optional_input(2), node.input(1), node.optional_input(3)));
}

void lower_conv_integer(NodeLowering& node) {
  const Value weights = centered(node.input(1), known_zero_point(node, 3), 0, true);
  node.set_output(convolve(node, centered(node.input(0), node.optional_input(2), 1, false), weights, {}));
}

void lower_matmul_integer_to_float(NodeLowering& node) {
  const Value sums = integer_matmul(node.input(0), node.optional_input(4), node.input(1), node.optional_input(5));
  node.set_output(
      (sums.cast(DataType::Float32) * (node.input(2) * node.input(3))).plus_optional(node.optional_input(6)));
}

void lower_dynamic_quantize_matmul(NodeLowering& node) {
  const Value product = dynamic_matmul(node.input(0), node.input(1), node.input(2), node.optional_input(3));
  node.set_output(product.plus_optional(node.optional_input(4)));
}

void lower_dynamic_quantize_conv(NodeLowering& node) {
  const Value x = node.input(0);
  Value scale = node.input(2);
  const bool per_channel =
      scale.rank() >= x.rank() - 1 && x.rank() > 2 && scale.dimension(1 - x.rank()) == scale.size();
  const Value weights = with_weight_scale(node.input(1), scale, known_zero_point(node, 3), 0, per_channel);
  const Value result = convolve(node, x, weights, {}, quantizing_input<Conv>());
  const Value bias = node.has_input(4) ? node.input(4).cast(DataType::Float32) * node.input(5) : Value();
  node.set_output((scale ? result * scale : result).plus_optional(bias));
}

}  // namespace edgewise::onnx
