// Models that give finished boxes. Raw anchors and grids cannot be decoded without knowing how the model was trained.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/source.h"
#include "media/finding.h"
#include "media/fit.h"
#include "media/metadata.h"

namespace edgewise {

struct Detector {
  // Positions among the outputs.
  size_t boxes = 0;
  size_t classes = 0;
  size_t scores = 0;
  std::optional<size_t> count;

  BoxFormat format;
  std::optional<int64_t> class_count;
  FirstClass first_class = FirstClass::Object;

  bool uses(size_t output) const { return output == boxes || output == classes || output == scores || output == count; }
};

/// Knows TFLite's post-processing operator, TFLite's metadata, and the output names of TensorFlow's Object Detection
/// API and of torchvision.
std::optional<Detector> recognise_detector(const SourceGraph& graph, std::span<const SourceSignature::Port> outputs,
                                           const ModelMetadata& metadata);

/// Whether the outputs hold one picture's list of boxes, each with a class and a score.
bool has_detections(const Detector& detector, std::span<const Tensor* const> outputs);

/// The boxes that score at least `threshold`. Needs `has_detections`.
Detections read_detections(const Detector& detector, std::span<const Tensor* const> outputs, const Labels& labels,
                           double threshold, const std::optional<ImagePlacement>& placement);

}  // namespace edgewise
