#pragma once

#include <array>
#include <optional>

#include "ops/suppression.h"

namespace edgewise {

/// The last stage of an SSD detector: decodes boxes against their anchors, and keeps the best of those that overlap.
///
/// Inputs:  float32 offsets [1, N, 4 or more], scores [1, N, classes, or one more for a leading background], and
///          anchors [N, 4]. Offsets and anchors are centre y, centre x, height and width.
/// Outputs: float32 corners [1, D, 4], classes [1, D], scores [1, D] and the number found [1], where D is the rule's
///          limit times `classes_per_box`. They come best first, and are filled up with zeros.
struct DetectionPostProcess {
  std::array<float, 4> scales{};  ///< What the offsets are divided by.
  int64_t classes = 1;
  Suppression rule;
  int64_t classes_per_box = 1;
  /// If set, each class is suppressed by itself. Otherwise all boxes compete, each with its best score.
  std::optional<int64_t> limit_per_class;

  static constexpr std::string_view kName = "DetectionPostProcess";
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const DetectionPostProcess&) const = default;
};

}  // namespace edgewise
