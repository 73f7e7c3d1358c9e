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
  static constexpr OpFamily kFamily = OpFamily::AlongAxes;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  Softmax before_transpose(const Permutation& permutation) const {
    return {permutation[axis], beta, logarithm, rounding};
  }
  bool works_along(int given) const { return axis == given; }
  Int8Role int8_role(const Graph&, const Node&) const { return Int8Role::Computes; }
  bool operator==(const Softmax&) const = default;
};

}  // namespace edgewise
