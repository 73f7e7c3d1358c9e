#include <cmath>

#include "formats/onnx/lower/lowerings.h"
#include "ops/movement.h"

namespace edgewise::onnx {
namespace {

/// Before opset 7, a second operand could line up with an axis of the first, not only with its last.
Value aligned(const NodeLowering& node, BinaryKind kind, Value first, Value second) {
  const bool is_slope = kind == BinaryKind::PRelu && second.rank() == 1 && first.rank() > 1;
  if (node.opset >= 7) return second;
  node.ignore({"broadcast"});  // Without it the shapes are equal, and broadcasting does nothing.
  if (!node.has("axis") && !is_slope) return second;
  Shape shape = second.shape();
  shape.resize(std::max(first.rank() - first.axis(node.integer("axis", 1)), second.rank()), 1);
  return second.reshape(shape);
}

Value combine_inputs(NodeLowering& node, BinaryKind kind) {
  Value result = node.input(0);
  for (const Value& operand : node.inputs_from(1)) result = result.binary(kind, operand);
  return result;
}

void set_cast_output(NodeLowering& node, DataType element) {
  node.ignore({"saturate", "round_mode"});  // They apply only to float8 results, which are refused.
  node.set_raw_output(0, node.raw(0).element() == element ? node.raw(0) : node.input(0).cast(element));
}

Value clip(Value x, Value low, Value high) {
  const std::optional<double> min = low ? low.scalar() : -INFINITY;
  const std::optional<double> max = high ? high.scalar() : INFINITY;
  if (x.element() == DataType::Float32 && min && max && *min <= *max) {
    return x.unary(UnaryKind::Clip, static_cast<float>(*min), static_cast<float>(*max));
  }
  if (low) x = x.binary(BinaryKind::Max, low.reshape({}));
  return high ? x.binary(BinaryKind::Min, high.reshape({})) : x;
}

Unary with_default_parameters(UnaryKind kind) {
  if (kind == UnaryKind::Elu) return {kind, 1};
  if (kind == UnaryKind::LeakyRelu) return {kind, 0.01F};
  if (kind == UnaryKind::HardSigmoid) return {kind, 0.2F, 0.5F};
  if (kind == UnaryKind::ScaledTanh) return {kind, 1, 1};
  return {kind};
}

UnaryKind gelu_kind(const NodeLowering& node) {
  return node.choice("approximate", {"none", "tanh"}) == 0 ? UnaryKind::Gelu : UnaryKind::GeluTanh;
}

Value swish(const NodeLowering& node, Value x) {
  const float alpha = node.number("alpha", 1);
  return alpha == 1 ? x.unary(UnaryKind::Silu) : x * (x * alpha).unary(UnaryKind::Sigmoid);
}

/// The second input times the activated first, without broadcasting.
void set_gated_output(NodeLowering& node, Value gate) {
  const Value linear = node.input(1);
  require(gate.shape() == linear.shape(), "the gate {} and the values {} differ in shape", gate.type(), linear.type());
  node.set_output(gate * linear);
}

}  // namespace

void lower_unary(NodeLowering& node, UnaryKind kind) {
  // A function has only the parameters for which it has a default.
  Unary op = with_default_parameters(kind);
  if (op.alpha != 0) op.alpha = node.number("alpha", op.alpha);
  if (op.beta != 0) op.beta = node.number("beta", op.beta);
  node.set_output(node.input(0).unary(kind, op.alpha, op.beta));
}

void lower_binary(NodeLowering& node, BinaryKind kind) {
  const Value first = node.input(0);
  node.set_output(first.binary(kind, aligned(node, kind, first, node.input(1))));
}

void lower_variadic(NodeLowering& node, BinaryKind kind) { node.set_output(combine_inputs(node, kind)); }

void lower_mean(NodeLowering& node) {
  node.set_output(combine_inputs(node, BinaryKind::Add) / static_cast<double>(node.own_inputs));
}

void lower_mod(NodeLowering& node) {
  lower_binary(node, node.flag("fmod") ? BinaryKind::TruncMod : BinaryKind::FloorMod);
}

void lower_bit_shift(NodeLowering& node) {
  require(node.has("direction"), "the attribute 'direction' is missing");
  const BinaryKind kind =
      node.choice("direction", {"LEFT", "RIGHT"}) == 0 ? BinaryKind::ShiftLeft : BinaryKind::ShiftRight;
  const Value amounts = node.input(1);
  // A negative amount shifts every bit out.
  node.set_output(node.input(0).binary(kind, (amounts < 0).select(amounts.constant(64), amounts)));
}

void lower_pow(NodeLowering& node) {
  const Value base = node.input(0);
  const Value exponent = aligned(node, BinaryKind::Pow, base, node.input(1));
  const DataType common =
      is_float(exponent.element()) && !is_float(base.element()) ? DataType::Float64 : base.element();
  node.set_output(base.cast(common).binary(BinaryKind::Pow, exponent.cast(common)).cast(base.element()));
}

void lower_where(NodeLowering& node) { node.set_output(node.input(0).select(node.input(1), node.input(2))); }

void lower_cast(NodeLowering& node) { set_cast_output(node, data_type(node.integer("to"))); }

void lower_cast_like(NodeLowering& node) {
  const DataType like = node.raw(1).element();
  set_cast_output(node, node.stored_code(1) != 0 ? data_type(node.stored_code(1)) : like);
}

void lower_bit_cast(NodeLowering& node) {
  const Value x = node.raw(0).with_quantization({});
  const DataType element = data_type(node.integer("to"));
  require(size_of(element) == size_of(x.element()), "{} and {} differ in width", x.element(), element);
  node.set_raw_output(0, x.apply(Reshape{x.shape()}, {}, element));
}

/// Elu is expm1 below zero. Above it, expm1(x) is -expm1(-x) * exp(x), in which nothing cancels either.
void lower_expm1(NodeLowering& node) {
  const Value x = node.input(0);
  const Value below = x.unary(UnaryKind::Abs).unary(UnaryKind::Negate).unary(UnaryKind::Elu, 1);
  const Value above = below.unary(UnaryKind::Negate) * x.unary(UnaryKind::Exp);
  node.set_output((x < 0).select(below, x.equals(0).select(x, above)));
}

/// log(1 + x), corrected by the share of x that survives the addition: Goldberg, "What Every Computer Scientist Should
/// Know About Floating-Point Arithmetic", theorem 4.
void lower_log1p(NodeLowering& node) {
  const Value x = node.input(0);
  const Value sum = x + 1;
  const Value is_own_result = sum.equals(1).binary(BinaryKind::Or, sum.equals(INFINITY));
  node.set_output(is_own_result.select(x, sum.unary(UnaryKind::Log) * (x / (sum - 1))));
}

void lower_is_inf(NodeLowering& node) {
  const Value x = node.input(0);
  const auto side = [&](std::string_view name, double infinity) {
    return x.equals(node.flag(name, true) ? infinity : NAN);
  };
  node.set_output(side("detect_negative", -INFINITY).binary(BinaryKind::Or, side("detect_positive", INFINITY)));
}

void lower_clip(NodeLowering& node) {
  const Value x = node.input(0);
  const auto bound = [&](std::string_view name, size_t input) {
    return node.has(name) ? x.constant(node.number(name, 0)) : node.optional_input(input);
  };
  node.set_output(clip(x, bound("min", 1), bound("max", 2)));
}

void lower_relu(NodeLowering& node) {
  const Value x = node.input(0);
  node.set_output(clip(x, x.constant(0), {}));
}

void lower_gelu(NodeLowering& node) { lower_unary(node, gelu_kind(node)); }

void lower_geglu(NodeLowering& node) { set_gated_output(node, node.input(0).unary(gelu_kind(node))); }

void lower_celu(NodeLowering& node) {
  const double alpha = node.number("alpha", 1);
  node.set_output(node.input(0).scaled(1 / alpha).unary(UnaryKind::Elu, 1).scaled(alpha));
}

void lower_selu(NodeLowering& node) {
  node.set_output(node.input(0).unary(UnaryKind::Elu, node.number("alpha", 1.67326319F)) *
                  node.number("gamma", 1.05070102F));
}

void lower_swish(NodeLowering& node) { node.set_output(swish(node, node.input(0))); }

void lower_swiglu(NodeLowering& node) { set_gated_output(node, swish(node, node.input(0))); }

void lower_mish(NodeLowering& node) {
  const Value x = node.input(0);
  node.set_output(x * x.unary(UnaryKind::Softplus).unary(UnaryKind::Tanh));
}

void lower_softsign(NodeLowering& node) {
  const Value x = node.input(0);
  node.set_output(x / (x.unary(UnaryKind::Abs) + 1));
}

void lower_thresholded_relu(NodeLowering& node) {
  const Value x = node.input(0);
  node.set_output((x > node.number("alpha", 1)).select(x, x.constant(0)));
}

void lower_shrink(NodeLowering& node) {
  const Value input = node.input(0);
  const Value x = is_float(input.element()) ? input : input.cast(DataType::Float64);
  const float bias = node.number("bias", 0);
  const float threshold = node.number("lambd", 0.5F);
  node.set_output(
      (x < -threshold).select(x + bias, (x > threshold).select(x - bias, x.constant(0))).cast(input.element()));
}

Unary named_activation(std::string_view name, std::vector<float>& alphas, std::vector<float>& betas) {
  const auto take = [](std::vector<float>& values, float fallback) {
    if (values.empty()) return fallback;
    const float first = values.front();
    values.erase(values.begin());
    return first;
  };
  const auto is = [&](std::string_view lower_case) {
    return std::ranges::equal(name, lower_case, [](char a, char b) { return (a | 0x20) == b; });
  };
  if (is("sigmoid")) return {UnaryKind::Sigmoid};
  if (is("tanh")) return {UnaryKind::Tanh};
  if (is("softplus")) return {UnaryKind::Softplus};
  if (is("relu")) return {UnaryKind::Clip, 0, INFINITY};
  if (is("clip")) return {UnaryKind::Clip, take(alphas, -INFINITY), take(betas, INFINITY)};
  for (const auto& [known, kind] : {std::pair("elu", UnaryKind::Elu),
                                    {"leakyrelu", UnaryKind::LeakyRelu},
                                    {"hardsigmoid", UnaryKind::HardSigmoid},
                                    {"scaledtanh", UnaryKind::ScaledTanh}}) {
    const Unary defaults = with_default_parameters(kind);
    if (is(known)) return {kind, take(alphas, defaults.alpha), defaults.beta != 0 ? take(betas, defaults.beta) : 0};
  }
  fail(ErrorKind::Unsupported, "the activation '{}' is not supported here", name);
}

}  // namespace edgewise::onnx
