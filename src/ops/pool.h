#pragma once

#include "graph/op.h"
#include "ops/requantization.h"
#include "ops/window.h"

namespace edgewise {

enum class PoolKind : uint8_t { Max, Average };

/// Input [N, spatial..., C]. Padding never takes part in a maximum.
struct Pool {
  PoolKind kind = PoolKind::Max;
  Window window;
  /// Per spatial axis, how much of the padding before and after counts towards an average's divisor. Empty for none.
  std::vector<std::array<int64_t, 2>> counted_padding;
  Clamp clamp;
  /// FixedPoint averages the stored values and rounds ties away from zero; the output keeps the input's scale.
  Rounding rounding = Rounding::FixedPoint;

  std::string_view name() const { return kind == PoolKind::Max ? "MaxPool" : "AveragePool"; }
  static constexpr std::string_view kName = "Pool";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  Int8Role int8_role(const Graph&, const Node&) const;
  bool operator==(const Pool&) const = default;
};

}  // namespace edgewise
