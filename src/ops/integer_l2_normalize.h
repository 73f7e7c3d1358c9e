#pragma once

#include "graph/op.h"

namespace edgewise {

/// Scales 8-bit vectors along the last axis to unit length, in fixed point. The output has the scale 1 / 128, and its
/// zero point in the middle of its range.
struct IntegerL2Normalize {
  static constexpr std::string_view kName = "IntegerL2Normalize";
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const IntegerL2Normalize&) const = default;
};

}  // namespace edgewise
