// Changes of element type. Each gives the type that its builder asks for.
#pragma once

#include "graph/op.h"
#include "ops/requantization.h"

namespace edgewise {

/// Converts stored values as C++ does, ignoring quantisation. Floats outside an integer type's range saturate.
struct Cast {
  static constexpr std::string_view kName = "Cast";
  static constexpr OpFamily kFamily = OpFamily::Elementwise;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const Cast&) const = default;
};

/// From float32, or from another quantisation, to the requested one. From float, FixedPoint rounds ties away from zero.
struct Quantize {
  Rounding rounding = Rounding::FixedPoint;

  static constexpr std::string_view kName = "Quantize";
  static constexpr OpFamily kFamily = OpFamily::Elementwise;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const Quantize&) const = default;
};

/// From integers, per tensor or per axis, to float32.
struct Dequantize {
  static constexpr std::string_view kName = "Dequantize";
  static constexpr OpFamily kFamily = OpFamily::Elementwise;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const Dequantize&) const = default;
};

}  // namespace edgewise
