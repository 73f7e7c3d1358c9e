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

constexpr bool is_comparison(BinaryKind kind) { return kind >= BinaryKind::Equal; }

/// A function of two tensors of one element type, with NumPy's broadcasting.
struct Binary {
  BinaryKind kind = BinaryKind::Add;
  Clamp clamp;
  /// NearestEven dequantises, applies the float function and quantises. FixedPoint is TFLite's integer recipe.
  Rounding rounding = Rounding::FixedPoint;

  std::string_view name() const;
  static constexpr std::string_view kName = "Binary";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const Binary&) const = default;
};

/// (condition, a, b), broadcast: a where the condition holds, else b.
struct Select {
  static constexpr std::string_view kName = "Select";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const Select&) const = default;
};

}  // namespace edgewise
