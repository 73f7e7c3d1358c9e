// Running totals along an axis.
#pragma once

#include "graph/op.h"

namespace edgewise {

/// Running sums. Integers wrap.
struct CumSum {
  int axis = 0;
  bool exclusive = false;  ///< Each sum leaves out its own position.
  bool reverse = false;

  static constexpr std::string_view kName = "CumSum";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const CumSum&) const = default;
};

/// The same for products.
struct CumProduct {
  int axis = 0;
  bool exclusive = false;
  bool reverse = false;

  static constexpr std::string_view kName = "CumProduct";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const CumProduct&) const = default;
};

/// The logarithm of the running sum of exponentials, without forming one that could overflow.
struct LogCumSumExp {
  int axis = 0;

  static constexpr std::string_view kName = "LogCumSumExp";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const LogCumSumExp&) const = default;
};

}  // namespace edgewise
