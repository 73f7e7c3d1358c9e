// The operators on int64 that TFLite lacks, in terms of those that it has. Each is exact for all values.
#include "formats/tflite/write/rows.h"

namespace edgewise::tflite {
namespace {

TensorId as_int64(Translator& graph, TensorId x) { return cast(graph, x, DataType::Int64); }

TensorId sign_of(Translator& graph, TensorId x) {
  using enum BinaryKind;
  return binary(graph, Sub, as_int64(graph, binary_scalar(graph, Greater, x, 0)),
                as_int64(graph, binary_scalar(graph, Less, x, 0)));
}

/// Unlike the magnitude itself, this exists for the lowest value too.
TensorId minus_magnitude(Translator& graph, TensorId x) {
  return binary(graph, BinaryKind::Min, x, unary(graph, UnaryKind::Negate, x));
}

/// Long division, by digits that are estimated in float32. Each falls a little short, so that the rest keeps its sign
/// and nothing overflows, and settles 19 bits or more. What is left is less than twice the divisor.
TensorId truncated_quotient(Translator& graph, TensorId a, TensorId b) {
  using enum BinaryKind;
  constexpr int kDigits = 4;
  const TensorId larger_divisor = binary_scalar(graph, Mul, graph.real(b), 1 + 0x1p-20);
  TensorId rest = a;
  TensorId quotient = kNoTensor;
  for (int i = 0; i < kDigits; ++i) {
    const TensorId digit = as_int64(graph, binary(graph, Div, graph.real(rest), larger_divisor));
    rest = binary(graph, Sub, rest, binary(graph, Mul, digit, b));
    quotient = i == 0 ? digit : binary(graph, Add, quotient, digit);
  }
  const TensorId goes_again = binary(graph, LessEqual, minus_magnitude(graph, rest), minus_magnitude(graph, b));
  const TensorId sign = binary(graph, Mul, sign_of(graph, a), sign_of(graph, b));
  return binary(graph, Add, quotient, binary(graph, Mul, as_int64(graph, goes_again), sign));
}

TensorId floored_quotient(Translator& graph, TensorId a, TensorId b) {
  using enum BinaryKind;
  const TensorId quotient = truncated_quotient(graph, a, b);
  const TensorId rest = binary(graph, Sub, a, binary(graph, Mul, quotient, b));
  const TensorId sign = binary(graph, Mul, sign_of(graph, rest), sign_of(graph, b));
  return binary(graph, Add, quotient, binary_scalar(graph, Min, sign, 0));
}

/// By repeated squaring.
TensorId integer_power(Translator& graph, TensorId base, TensorId exponent, const Shape& shape) {
  const double power = graph.scalar_value(exponent).value_or(-1);
  require_supported(power >= 0 && power <= INT32_MAX,
                    "TFLite has no POW on int64, so the exponent must be one constant that is not negative");
  TensorId result = broadcast(graph, graph.add_scalar(1, DataType::Int64), shape);
  for (auto bits = static_cast<uint32_t>(power); bits != 0; bits >>= 1) {
    if ((bits & 1) != 0) result = binary(graph, BinaryKind::Mul, result, base);
    base = binary(graph, BinaryKind::Mul, base, base);
  }
  return result;
}

TensorId xor_by_halves(Translator& graph, TensorId a, TensorId b, const Shape& shape) {
  const auto halves = [&](TensorId id) {
    return graph.add(Reshape{{2 * product(shape)}}, {broadcast(graph, id, shape)}, DataType::Int32);
  };
  return graph.add(Reshape{shape}, {binary(graph, BinaryKind::Xor, halves(a), halves(b))}, DataType::Int64);
}

}  // namespace

TensorId int64_unary(Translator& graph, TensorId x, UnaryKind kind) {
  if (kind == UnaryKind::Abs) return binary(graph, BinaryKind::Max, x, unary(graph, UnaryKind::Negate, x));
  if (kind == UnaryKind::Not) return binary(graph, BinaryKind::Sub, graph.add_scalar(-1, DataType::Int64), x);
  return kind == UnaryKind::Sign ? sign_of(graph, x) : kNoTensor;
}

TensorId int64_binary(Translator& graph, TensorId a, TensorId b, BinaryKind kind, const Shape& shape) {
  using enum BinaryKind;
  // clang-format off
  switch (kind) {
    case Div: return truncated_quotient(graph, a, b);
    case FloorDiv: return floored_quotient(graph, a, b);
    case Pow: return integer_power(graph, a, b, shape);
    case SquaredDifference: return unary(graph, UnaryKind::Square, binary(graph, Sub, a, b));
    case PRelu: return graph.add(Select{}, {binary_scalar(graph, Less, a, 0), binary(graph, Mul, a, b), a});
    case Xor: return xor_by_halves(graph, a, b, shape);
    default: return kNoTensor;
  }
  // clang-format on
}

TensorId int64_arg_extreme(Translator& graph, TensorId x, const ArgExtreme& op, const TensorType& output) {
  const TensorId extreme = graph.add(Reduce{op.largest ? ReduceKind::Max : ReduceKind::Min, {op.axis}}, {x});
  const TensorId matches = cast(graph, binary(graph, BinaryKind::Equal, x, extreme), DataType::Int32);
  return graph.add(ArgExtreme{op.axis, true, op.last_of_equals}, {matches}, output);
}

}  // namespace edgewise::tflite
