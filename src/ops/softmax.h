#pragma once

#include "graph/op.h"
#include "ops/requantization.h"

namespace edgewise {

/// softmax(beta * x) along an axis, or its logarithm.
struct Softmax {
  int axis = 0;
  float beta = 1;
  bool logarithm = false;
  Rounding rounding = Rounding::FixedPoint;

  static constexpr std::string_view kName = "Softmax";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const Softmax&) const = default;
};

}  // namespace edgewise
