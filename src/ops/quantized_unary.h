#pragma once

#include <optional>

#include "ops/sampled_function.h"
#include "ops/unary.h"

namespace edgewise {

/// A Unary node on quantised tensors, from one stored value to another, by the node's rounding rule.
class QuantizedUnary {
 public:
  QuantizedUnary(const Unary& op, const TensorType& input, const TensorType& output);

  int32_t apply(int32_t stored) const;

  /// For int16, null unless the node follows that recipe: interpolation, or the factor for ew_logistic_by_table.
  const SampledFunction* sampled() const { return sampled_ ? &*sampled_ : nullptr; }
  const Rescale* to_logistic_table() const { return by_logistic_table_ ? &inner_rescale_ : nullptr; }

 private:
  float function(float x) const;
  // These take and give steps from the zero point.

  Unary op_;
  DataType element_;
  Quantizer input_;
  Quantizer output_;
  bool by_real_values_;
  bool by_logistic_table_ = false;
  Rescale rescale_{};        ///< To the output.
  Rescale inner_rescale_{};  ///< Of LeakyRelu's negative side, of HardSwish's gate, or to the logistic table.
  std::optional<SampledFunction> sampled_;
};

}  // namespace edgewise
