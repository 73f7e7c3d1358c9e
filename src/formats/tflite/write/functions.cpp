// The float functions that TFLite lacks, in terms of those that it has.
#include "formats/tflite/write/rows.h"

namespace edgewise::tflite {
namespace {

/// A float tensor, with arithmetic that adds nodes.
struct Term {
  Term of(UnaryKind kind, float alpha = 0, float beta = 0) const {
    return {graph, unary(graph, kind, id, alpha, beta)};
  }
  Term with(BinaryKind kind, const Term& other, Clamp clamp = {}) const {
    return {graph, graph.add(Binary{kind, clamp}, {id, other.id})};
  }
  Term number(double value) const { return {graph, graph.add_scalar(value)}; }

  Term operator+(const Term& other) const { return with(BinaryKind::Add, other); }
  Term operator-(const Term& other) const { return with(BinaryKind::Sub, other); }
  Term operator*(const Term& other) const { return with(BinaryKind::Mul, other); }
  Term operator/(const Term& other) const { return with(BinaryKind::Div, other); }
  Term operator+(double value) const { return *this + number(value); }
  Term operator*(double value) const { return *this * number(value); }

  Translator& graph;
  TensorId id;
};

/// Abramowitz and Stegun's 7.1.26, which is within 1.5e-7.
Term error_function(const Term& x) {
  using enum UnaryKind;
  const Term one = x.number(1);
  const Term t = one / (x.of(Abs) * 0.3275911 + 1);
  const Term polynomial =
      ((((t * 1.061405429 + -1.453152027) * t + 1.421413741) * t + -0.284496736) * t + 0.254829592) * t;
  return (one - polynomial * x.of(Square).of(Negate).of(Exp)) * x.of(Sign);
}

/// With the usual slope of 1 / 6, the sum's limits are a fused RELU6.
Term hard_sigmoid(const Term& x, float slope, float offset) {
  if (!(slope > 0)) return (x * slope).with(BinaryKind::Add, x.number(offset), {0, 1});
  const float top = std::abs(slope * 6 - 1) < 1e-6F ? 6 : 1 / slope;
  return x.with(BinaryKind::Add, x.number(offset * top), {0, top}) * slope;
}

}  // namespace

TensorId decompose_unary(Translator& graph, const Node& node, const Unary& op) {
  using enum UnaryKind;
  const Term x{graph, node.input(0)};
  const auto one = [&] { return x.number(1); };
  const auto positive_part = [&] { return x.of(Clip, 0, Clamp{}.max); };
  const auto other_side = [&] { return ((one() - x) * (x + 1)).of(Sqrt); };
  // clang-format off
  switch (op.kind) {
    case Reciprocal: return (one() / x).id;
    case Erf: return error_function(x).id;
    case Tan: return (x.of(Sin) / x.of(Cos)).id;
    case Asin: return x.with(BinaryKind::Atan2, other_side()).id;
    case Acos: return other_side().with(BinaryKind::Atan2, x).id;
    case Atan: return x.with(BinaryKind::Atan2, one()).id;
    case Sinh: return (x.of(Tanh) * x.of(Cosh)).id;
    case Cosh: return ((x.of(Exp) + x.of(Negate).of(Exp)) * 0.5).id;
    case Asinh: return ((x.of(Abs) + (x.of(Square) + 1).of(Sqrt)).of(Log) * x.of(Sign)).id;
    case Acosh: return (x + (x.of(Square) + -1).of(Sqrt)).of(Log).id;
    case Atanh: return (((x + 1) / (one() - x)).of(Log) * 0.5).id;
    case HardSigmoid: return hard_sigmoid(x, op.alpha, op.beta).id;
    case ScaledTanh: return ((x * op.beta).of(Tanh) * op.alpha).id;
    case Silu: return (x * x.of(Sigmoid)).id;
    case Softplus: return (positive_part() + ((x.of(Abs) * -1).of(Exp) + 1).of(Log)).id;
    case Elu: return op.alpha == 1 ? kNoTensor : (positive_part() + x.of(Clip, Clamp{}.min, 0).of(Elu, 1) * op.alpha).id;
    default: return kNoTensor;
  }
  // clang-format on
}

TensorId decompose_binary(Translator& graph, const Node& node, const Binary& op) {
  if (op.kind != BinaryKind::TruncMod) return kNoTensor;
  const Term a{graph, node.input(0)};
  const Term b{graph, node.input(1)};
  const Term magnitude = a.of(UnaryKind::Abs).with(BinaryKind::FloorMod, b.of(UnaryKind::Abs));
  return magnitude.with(BinaryKind::Mul, a.of(UnaryKind::Sign), op.clamp).id;
}

}  // namespace edgewise::tflite
