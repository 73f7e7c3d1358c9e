#pragma once

#include "graph/op.h"

namespace edgewise {

/// Running sums along an axis. Integers wrap.
struct CumSum {
  int axis = 0;
  bool exclusive = false;  ///< Each sum leaves out its own position.
  bool reverse = false;

  static constexpr std::string_view kName = "CumSum";
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const CumSum&) const = default;
};

}  // namespace edgewise
