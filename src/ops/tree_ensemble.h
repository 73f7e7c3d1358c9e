#pragma once

#include <memory>

#include "graph/op.h"
#include "ops/forest.h"
#include "ops/reduce.h"

namespace edgewise {

/// From rows of float features [N, F] to [N, targets]: combines the votes of the leaves at which a row arrives.
/// Mean divides by the number of trees. A target without a vote is 0.
struct TreeEnsemble {
  std::shared_ptr<const Forest> forest;
  ReduceKind combination = ReduceKind::Sum;  ///< Any but Product.

  static constexpr std::string_view kName = "TreeEnsemble";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const TreeEnsemble&) const = default;
};

}  // namespace edgewise
