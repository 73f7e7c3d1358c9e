#include "ops/unary.h"

#include <cmath>
#include <numbers>

#include "graph/tracing.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/quantized_unary.h"

namespace edgewise {
namespace {

using enum UnaryKind;

constexpr std::string_view kNames[] = {
    "Abs",   "Negate",   "Sign",      "Floor",    "Ceil",        "Round",      "Reciprocal", "Square",
    "Sqrt",  "Rsqrt",    "Exp",       "Log",      "Erf",         "Sin",        "Cos",        "Tan",
    "Asin",  "Acos",     "Atan",      "Sinh",     "Cosh",        "Tanh",       "Asinh",      "Acosh",
    "Atanh", "Clip",     "LeakyRelu", "Elu",      "HardSigmoid", "ScaledTanh", "HardSwish",  "Sigmoid",
    "Silu",  "Softplus", "Gelu",      "GeluTanh", "Not",         "IsNan"};
static_assert(std::size(kNames) == static_cast<size_t>(IsNan) + 1);

template <typename T>
T real_function(const Unary& op, T x) {
  constexpr T kHalf = 0.5;
  constexpr auto kSqrtHalf = static_cast<T>(std::numbers::sqrt2 / 2);
  constexpr auto kSqrtTwoOverPi = static_cast<T>(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  // clang-format off
  switch (op.kind) {
    case Abs: return std::abs(x);
    case Negate: return -x;
    case Sign: return x > 0 ? 1 : x < 0 ? -1 : x;
    case Floor: return std::floor(x);
    case Ceil: return std::ceil(x);
    case Round: return std::nearbyint(x);
    case Reciprocal: return 1 / x;
    case Square: return x * x;
    case Sqrt: return std::sqrt(x);
    case Rsqrt: return 1 / std::sqrt(x);
    case Exp: return std::exp(x);
    case Log: return std::log(x);
    case Erf: return std::erf(x);
    case Sin: return std::sin(x);
    case Cos: return std::cos(x);
    case Tan: return std::tan(x);
    case Asin: return std::asin(x);
    case Acos: return std::acos(x);
    case Atan: return std::atan(x);
    case Sinh: return std::sinh(x);
    case Cosh: return std::cosh(x);
    case Tanh: return std::tanh(x);
    case Asinh: return std::asinh(x);
    case Acosh: return std::acosh(x);
    case Atanh: return std::atanh(x);
    case Clip: return Clamp{op.alpha, op.beta}.apply(x);
    case LeakyRelu: return x < 0 ? op.alpha * x : x;
    case Elu: return x < 0 ? op.alpha * std::expm1(x) : x;
    case HardSigmoid: return Clamp{0, 1}.apply(op.alpha * x + op.beta);
    case ScaledTanh: return op.alpha * std::tanh(op.beta * x);
    case HardSwish: return x * Clamp{0, 6}.apply(x + 3) / 6;
    case Sigmoid: return 1 / (1 + std::exp(-x));
    case Silu: return x / (1 + std::exp(-x));
    case Softplus: return std::max<T>(x, 0) + std::log1p(std::exp(-std::abs(x)));
    case Gelu: return kHalf * x * std::erfc(x * -kSqrtHalf);
    case GeluTanh: return kHalf * x * (1 + std::tanh(kSqrtTwoOverPi * (x + static_cast<T>(0.044715) * x * x * x)));
    case IsNan: return std::isnan(x);
    case Not: break;
  }
  // clang-format on
  return x;
}

/// For the kinds that `supports` allows on plain integers.
template <typename T>
T integer_function(const Unary& op, T x, DataType element) {
  const auto bits = static_cast<uint64_t>(x);
  // clang-format off
  switch (op.kind) {
    case Abs: return static_cast<T>(x > 0 ? bits : 0 - bits);
    case Negate: return static_cast<T>(0 - bits);
    case Sign: return static_cast<T>(x > 0 ? 1 : x == 0 ? 0 : -1);
    case Square: return static_cast<T>(bits * bits);
    case Clip: {
      const auto [least, greatest] = limits_of<T>(element);
      return std::clamp(clamped(x, {op.alpha, op.beta}), least, greatest);
    }
    case Not: return element == DataType::Bool ? x ^ 1 : ~x;
    case IsNan: return 0;
    default: return x;
  }
  // clang-format on
}

bool supports(UnaryKind kind, const TensorType& type) {
  if (is_real(type.element) || is_quantized(type)) return kind != Not;
  if (type.element == DataType::Bool) return kind == Not;
  return is_one_of(kind, {Abs, Negate, Sign, Floor, Ceil, Round, Square, Clip, Not, IsNan});
}

template <typename Wide, typename Function>
void transform_stored(const Operands& operands, const Function& function) {
  for_each_chunk(operands.output().size(), [&](int64_t start, int64_t count) {
    Wide values[kChunk];
    load_stored(operands.input(0), {start, count}, values);
    for (Wide& value : std::span(values, count)) value = function(value);
    save_stored(operands.output(), {start, count}, values);
  });
}

void run_quantized(const Unary& op, const Operands& operands) {
  const Tensor& input = operands.input(0);
  const QuantizedUnary recipe(op, input.type(), operands.output().type());
  if (!is_8_bit(input.element()) || input.size() <= 256) {
    return transform_stored<int64_t>(operands, [&](int64_t x) { return recipe.apply(static_cast<int32_t>(x)); });
  }
  const int32_t least = input.element() == DataType::Int8 ? INT8_MIN : 0;
  int32_t table[256];
  for (int32_t i = 0; i < 256; ++i) table[i] = recipe.apply(least + i);
  transform_stored<int64_t>(operands, [&](int64_t x) { return table[x - least]; });
}

}  // namespace

template <typename Real>
void Unary::apply(std::span<Real> values) const {
  for (Real& value : values) value = real_function(*this, value);
}
template void Unary::apply(std::span<float>) const;
template void Unary::apply(std::span<double>) const;

std::string_view Unary::name() const { return kNames[static_cast<size_t>(kind)]; }

void Unary::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  require_arithmetic(name(), input);
  require_type(supports(kind, input), name(), input);
  inference.add_output(input.shape, kind == IsNan ? copied_output(inference, DataType::Bool)
                                                  : arithmetic_output(name(), inference, input));
}

void Unary::trace(Tracing& tracing) const { tracing.keep_shape(); }

void Unary::run(const Operands& operands) const {
  const Tensor& input = operands.input(0);
  if (is_quantized(input.type()) && kind != IsNan) return run_quantized(*this, operands);
  visit_wide(input.element(), [&]<typename Wide>(Wide) {
    transform_stored<Wide>(operands, [&](Wide x) {
      if constexpr (std::is_integral_v<Wide>) {
        return integer_function(*this, x, input.element());
      } else {
        return real_function(*this, x);
      }
    });
  });
}

Int8Role Unary::int8_role(const Graph&, const Node&) const {
  using enum UnaryKind;
  const bool has_kernel = is_one_of(
      kind, {Abs, Negate, Square, Rsqrt, Exp, Log, Tanh, Clip, LeakyRelu, Elu, HardSwish, Sigmoid, Gelu, GeluTanh});
  return has_kernel ? Int8Role::Computes : Int8Role::Float;
}

}  // namespace edgewise
