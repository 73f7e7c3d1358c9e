// Non-maximum suppression: keeping the best of the boxes that overlap.
// A box is two opposite corners, as four floats: y, x, y, x.
#pragma once

#include <limits>

#include "base/function_ref.h"
#include "graph/op.h"

namespace edgewise {

struct ScoredBox {
  int32_t index;
  float score;
  int32_t compared;  ///< With how many of the kept boxes it has been compared.
};

/// The rule. Both thresholds are strict: for "at least", pass the next float down.
struct Suppression {
  int64_t limit = 0;            ///< The most boxes to keep.
  float overlap_threshold = 0;  ///< A box goes if its intersection over union with a better one is greater.
  float score_threshold = -std::numeric_limits<float>::infinity();  ///< A box needs a greater score.
  float soft_sigma = 0;  ///< If positive, each lesser overlap scales a score by exp(-overlap^2 / (2 * sigma)).

  /// The kept boxes, best first; the earlier of equals is the better. Box i has the score `scores[i * score_stride]`.
  /// `workspace` has one entry per box, and holds the result. No box is read before `prepare` has had its index.
  std::span<const ScoredBox> select(
      const float* boxes, const float* scores, int64_t score_stride, std::span<ScoredBox> workspace,
      FunctionRef<void(int32_t)> prepare = [](int32_t) {}) const;

  bool operator==(const Suppression&) const = default;
};

/// (boxes [batch, N, 4], scores [batch, classes, N]), each class by itself.
/// Gives a dynamic int64 output [kept, 3]: the batch, class and box of each.
struct NonMaxSuppression {
  Suppression rule;

  static constexpr std::string_view kName = "NonMaxSuppression";
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const NonMaxSuppression&) const = default;
};

/// (boxes [N, 4], scores [N]). Gives int32 indices [limit] and their scores [limit], both filled up with zeros, and
/// the number kept as an int32 scalar.
struct PaddedNonMaxSuppression {
  Suppression rule;

  static constexpr std::string_view kName = "PaddedNonMaxSuppression";
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const PaddedNonMaxSuppression&) const = default;
};

}  // namespace edgewise
