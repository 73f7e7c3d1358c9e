#pragma once

#include "graph/op.h"
#include "ops/requantization.h"

namespace edgewise {

// clang-format off
enum class UnaryKind : uint8_t {
  Abs, Negate, Sign, Floor, Ceil,
  Round,  ///< Ties to even.
  Reciprocal, Square, Sqrt, Rsqrt, Exp, Log, Erf,
  Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh,
  Clip,         ///< To [alpha, beta]. ReLU is Clip from 0 to infinity.
  LeakyRelu,    ///< alpha * x below zero.
  Elu,          ///< alpha * (exp(x) - 1) below zero.
  HardSigmoid,  ///< alpha * x + beta, clipped to [0, 1].
  ScaledTanh,   ///< alpha * tanh(beta * x).
  HardSwish, Sigmoid, Silu, Softplus, Gelu, GeluTanh,
  Not,          ///< Logical on bool, bitwise on integers.
  IsNan,        ///< Gives bool.
};
// clang-format on

/// A function of each element. Quantised input and output may differ in scale and zero point.
struct Unary {
  UnaryKind kind = UnaryKind::Abs;
  float alpha = 0;
  float beta = 0;
  /// NearestEven dequantises, applies the float function and quantises. FixedPoint is TFLite's integer recipe.
  Rounding rounding = Rounding::FixedPoint;

  /// Applies the function in place, to float or double values.
  template <typename Real>
  void apply(std::span<Real> values) const;

  std::string_view name() const;
  static constexpr std::string_view kName = "Unary";
  static constexpr OpFamily kFamily = OpFamily::Elementwise;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  Int8Role int8_role(const Graph&, const Node&) const;
  bool operator==(const Unary&) const = default;
};

}  // namespace edgewise
