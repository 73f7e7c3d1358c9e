// TFLite's integer recipes for functions of two quantised tensors. Each maps two stored values to one.
#pragma once

#include "micro/fixed_point.h"
#include "ops/binary.h"

namespace edgewise {

/// An operand that is shifted up for precision, then brought to a scale that it shares with the other.
struct AlignedOperand {
  int32_t zero_point;
  int32_t left_shift;
  Rescale rescale;

  int32_t apply(int32_t stored) const {
    return ew_rescale(ew_saturate((int64_t{stored} - zero_point) << left_shift, 32), rescale.multiplier, rescale.shift);
  }
};

/// Add, Sub and SquaredDifference.
struct QuantizedAdd {
  BinaryKind kind;
  AlignedOperand a;
  AlignedOperand b;
  Rescale rescale;
  Quantizer output;

  static QuantizedAdd of(const Binary& op, const TensorType& a, const TensorType& b, const TensorType& output);

  int32_t apply(int32_t x, int32_t y) const {
    int64_t result = kind == BinaryKind::Add ? int64_t{a.apply(x)} + b.apply(y) : int64_t{a.apply(x)} - b.apply(y);
    if (kind == BinaryKind::SquaredDifference) result = int64_t{ew_saturate(result, 32)} * ew_saturate(result, 32);
    return output.from_steps(ew_rescale(ew_saturate(result, 32), rescale.multiplier, rescale.shift));
  }
};

struct QuantizedMul {
  int32_t a_zero_point;
  int32_t b_zero_point;
  Rescale rescale;
  Quantizer output;

  static QuantizedMul of(const Binary& op, const TensorType& a, const TensorType& b, const TensorType& output);

  int32_t apply(int32_t x, int32_t y) const {
    const int32_t product = ew_saturate((int64_t{x} - a_zero_point) * (int64_t{y} - b_zero_point), 32);
    return output.from_steps(ew_rescale(product, rescale.multiplier, rescale.shift));
  }
};

/// Whether a node follows one of these recipes. Other quantised nodes compute with real values.
bool has_integer_recipe(const Binary& op, const TensorType& a, const TensorType& b, const TensorType& output);

/// The recipe of any node that has one.
class QuantizedBinary {
 public:
  QuantizedBinary(const Binary& op, const TensorType& a, const TensorType& b, const TensorType& output);

  /// A comparison gives 0 or 1.
  int32_t apply(int32_t x, int32_t y) const;

  /// The parts of the recipes. A comparison aligns its operands as a sum does.
  const QuantizedAdd& sum() const { return add_; }
  const QuantizedMul& product() const { return mul_; }
  const Rescale& rescale() const { return rescale_; }

 private:
  BinaryKind kind_;
  QuantizedAdd add_;  ///< Comparisons use its operands.
  QuantizedMul mul_;
  Rescale rescale_;  ///< Of a quotient, or of PRelu's positive side.
};

}  // namespace edgewise
