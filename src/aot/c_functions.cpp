#include "aot/c_functions.h"

#include "aot/c_text.h"
#include "base/text.h"

namespace edgewise::aot {

std::string c_expression(const UnaryFunction& function) {
  const Unary& op = function.op;
  using enum UnaryKind;
  const std::string alpha = c_float(op.alpha);
  const std::string beta = c_float(op.beta);
  // clang-format off
  switch (op.kind) {
    case Abs: return "fabsf(x)";
    case Negate: return "-x";
    case Sign: return "x > 0 ? 1 : x < 0 ? -1 : x";
    case Round: return "nearbyintf(x)";
    case Reciprocal: return "1 / x";
    case Square: return "x * x";
    case Rsqrt: return "1 / sqrtf(x)";
    case Clip: return fmt::format("ew_clamp_real(x, {}, {})", alpha, beta);
    case LeakyRelu: return fmt::format("x < 0 ? {} * x : x", alpha);
    case Elu: return fmt::format("x < 0 ? {} * expm1f(x) : x", alpha);
    case HardSigmoid: return fmt::format("ew_clamp_real({} * x + {}, 0, 1)", alpha, beta);
    case ScaledTanh: return fmt::format("{} * tanhf({} * x)", alpha, beta);
    case HardSwish: return "x * ew_clamp_real(x + 3, 0, 6) / 6";
    case Sigmoid: return "1 / (1 + expf(-x))";
    case Silu: return "x / (1 + expf(-x))";
    case Softplus: return "(x > 0 ? x : 0) + log1pf(expf(-fabsf(x)))";
    case Gelu: return "0.5F * x * erfcf(x * -0.70710678F)";
    case GeluTanh: return "0.5F * x * (1 + tanhf(0.79788456F * (x + 0.044715F * x * x * x)))";
    case Floor: case Ceil: case Sqrt: case Exp: case Log: case Erf: case Sin: case Cos: case Tan: case Asin: case Acos:
    case Atan: case Sinh: case Cosh: case Tanh: case Asinh: case Acosh: case Atanh:
      return lower_case(op.name()) + "f(x)";  // The C library's names.
    default: return "";
  }
  // clang-format on
}

std::string c_expression(const BinaryFunction& function) {
  const bool real = function.on_floats;
  using enum BinaryKind;
  // clang-format off
  switch (function.kind) {
    case Add: return real ? "a + b" : "ew_wrapping_add(a, b)";
    case Sub: return real ? "a - b" : "(int32_t)((uint32_t)a - (uint32_t)b)";
    case Mul: return real ? "a * b" : "(int32_t)((uint32_t)a * (uint32_t)b)";
    case Min: return real ? "a < b || a != a ? a : b" : "ew_min(a, b)";
    case Max: return real ? "a > b || a != a ? a : b" : "ew_max(a, b)";
    case Div: return real ? "a / b" : "";
    case FloorDiv: return real ? "floorf(a / b)" : "";
    case TruncMod: return real ? "fmodf(a, b)" : "";
    case Pow: return real ? "powf(a, b)" : "";
    case Atan2: return real ? "atan2f(a, b)" : "";
    case SquaredDifference: return real ? "(a - b) * (a - b)" : "";
    case PRelu: return real ? "a < 0 ? a * b : a" : "";
    default: return "";
  }
  // clang-format on
}

}  // namespace edgewise::aot
