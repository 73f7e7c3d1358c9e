// The parts of support vector machines that are no matrix products.
#pragma once

#include "graph/op.h"

namespace edgewise {

/// (rows [N, F], columns [F, M]) to [N, M]: the squared Euclidean distance of each row from each column.
/// It sums the differences' squares. A matrix product would cancel badly on features that are far from 0.
struct SquaredDistances {
  static constexpr std::string_view kName = "SquaredDistances";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const SquaredDistances&) const = default;
};

/// From float32 [N, pairs] to [N, classes]. For each pair i < j in order, the input is the probability of i given that
/// the class is i or j. The method is the second of Wu, Lin and Weng, "Probability estimates for multi-class
/// classification by pairwise coupling", stopped where LIBSVM stops it.
struct PairwiseCoupling {
  int64_t classes = 2;

  static constexpr std::string_view kName = "PairwiseCoupling";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const PairwiseCoupling&) const = default;
};

}  // namespace edgewise
