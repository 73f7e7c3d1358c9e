#include "ops/quantized_binary.h"

namespace edgewise {
namespace {

AlignedOperand aligned(const TensorType& type, int left_shift, double common_scale) {
  return {type.quantization.zero_point(), left_shift, Rescale::of(type.quantization.scale() / common_scale)};
}

}  // namespace

QuantizedAdd QuantizedAdd::of(const Binary& op, const TensorType& a, const TensorType& b, const TensorType& output) {
  const bool squares = op.kind == BinaryKind::SquaredDifference;
  const int shift = is_8_bit(a.element) ? (squares ? 7 : 20) : (squares ? 0 : 15);
  const double common_scale = 2.0 * std::max(std::abs(a.quantization.scale()), std::abs(b.quantization.scale()));
  const double step = std::ldexp(common_scale, -shift);
  return {op.kind, aligned(a, shift, common_scale), aligned(b, shift, common_scale),
          Rescale::of((squares ? step * step : step) / output.quantization.scale()), Quantizer::of(output, op.clamp)};
}

QuantizedMul QuantizedMul::of(const Binary& op, const TensorType& a, const TensorType& b, const TensorType& output) {
  return {a.quantization.zero_point(), b.quantization.zero_point(),
          Rescale::of(a.quantization.scale() * b.quantization.scale() / output.quantization.scale()),
          Quantizer::of(output, op.clamp)};
}

bool has_integer_recipe(const Binary& op, const TensorType& a, const TensorType& b, const TensorType& output) {
  if (op.rounding == Rounding::NearestEven || !is_quantized(a) || !is_quantized(b) || size_of(a.element) > 2 ||
      size_of(b.element) > size_of(a.element)) {
    return false;
  }
  using enum BinaryKind;
  if (op.kind == Min || op.kind == Max) return a.element == b.element && a.element == output.element;
  if (is_comparison(op.kind)) return is_8_bit(a.element);
  return is_basic_arithmetic(op.kind) || op.kind == SquaredDifference || op.kind == PRelu;
}

QuantizedBinary::QuantizedBinary(const Binary& op, const TensorType& a, const TensorType& b, const TensorType& output)
    : kind_(op.kind),
      add_(QuantizedAdd::of(op, a, b, output)),
      mul_(QuantizedMul::of(op, a, b, output)),
      rescale_(Rescale::of(a.quantization.scale() /
                           ((kind_ == BinaryKind::Div ? b.quantization.scale() : 1) * output.quantization.scale()))) {
  if (!is_comparison(kind_)) return;
  add_.a = aligned(a, 8, 1);
  add_.b = aligned(b, 8, 1);
}

int32_t QuantizedBinary::apply(int32_t x, int32_t y) const {
  // clang-format off
  switch (kind_) {
    case BinaryKind::Mul: return mul_.apply(x, y);
    case BinaryKind::Div:
      return mul_.output.from_steps(
          ew_rescale_quotient(x - mul_.a_zero_point, y - mul_.b_zero_point, rescale_.multiplier, rescale_.shift));
    case BinaryKind::Min: return mul_.output.range.clamp(std::min(x, y));
    case BinaryKind::Max: return mul_.output.range.clamp(std::max(x, y));
    case BinaryKind::PRelu:
      if (x < mul_.a_zero_point) return mul_.apply(x, y);
      return mul_.output.from_steps(rescale_.apply(x - mul_.a_zero_point, Rounding::FixedPoint));
    case BinaryKind::Equal: return add_.a.apply(x) == add_.b.apply(y);
    case BinaryKind::NotEqual: return add_.a.apply(x) != add_.b.apply(y);
    case BinaryKind::Less: return add_.a.apply(x) < add_.b.apply(y);
    case BinaryKind::LessEqual: return add_.a.apply(x) <= add_.b.apply(y);
    case BinaryKind::Greater: return add_.a.apply(x) > add_.b.apply(y);
    case BinaryKind::GreaterEqual: return add_.a.apply(x) >= add_.b.apply(y);
    default: return add_.apply(x, y);
  }
  // clang-format on
}

}  // namespace edgewise
