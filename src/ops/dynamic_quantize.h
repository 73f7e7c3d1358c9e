#pragma once

#include "graph/op.h"

namespace edgewise {

/// Quantises float32 values as InputQuantization::AsymmetricTensor does. The scale is known only at run time, so the
/// outputs are plain tensors: the uint8 values, a float32 scale and a uint8 zero point.
struct DynamicQuantize {
  static constexpr std::string_view kName = "DynamicQuantize";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const DynamicQuantize&) const = default;
};

}  // namespace edgewise
