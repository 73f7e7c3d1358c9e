#pragma once

#include "graph/op.h"
#include "ops/requantization.h"

namespace edgewise {

// clang-format off
enum class BinaryKind : uint8_t {
  Add, Sub, Mul,
  Div,       ///< Truncates on integers.
  FloorDiv,
  FloorMod,  ///< Has the divisor's sign.
  TruncMod,  ///< Has the dividend's sign.
  Pow, Min, Max, SquaredDifference, Atan2,
  PRelu,     ///< a * b where a is negative, else a.
  And, Or, Xor,  ///< Logical on bool, bitwise on integers.
  ShiftLeft, ShiftRight,
  Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual,  ///< These give bool.
};
// clang-format on

constexpr bool is_basic_arithmetic(BinaryKind kind) {
  using enum BinaryKind;
  return is_one_of(kind, {Add, Sub, Mul, Div});
}

constexpr bool is_comparison(BinaryKind kind) {
  using enum BinaryKind;
  return is_one_of(kind, {Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual});
}

/// A function of two tensors of one element type, with NumPy's broadcasting.
struct Binary {
  BinaryKind kind = BinaryKind::Add;
  Clamp clamp;
  /// NearestEven dequantises, applies the float function and quantises. FixedPoint is TFLite's integer recipe.
  Rounding rounding = Rounding::FixedPoint;

  std::string_view name() const;
  static constexpr std::string_view kName = "Binary";
  static constexpr OpFamily kFamily = OpFamily::Elementwise;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  Int8Role int8_role(const Graph&, const Node&) const;
  bool operator==(const Binary&) const = default;
};

/// (condition, a, b), broadcast: a where the condition holds, else b.
struct Select {
  static constexpr std::string_view kName = "Select";
  static constexpr OpFamily kFamily = OpFamily::Elementwise;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  Int8Role int8_role(const Graph&, const Node&) const { return Int8Role::Joins; }
  bool operator==(const Select&) const = default;
};

}  // namespace edgewise
