// The shapes that a TFLite graph's tensors will have, found without running it.
#pragma once

#include <optional>
#include <vector>

#include "graph/constant_folder.h"
#include "graph/source.h"

namespace edgewise::tflite {

/// A type for each tensor of the graph, or nothing where it depends on values. Unlike a plan, this sees past a branch
/// whose arms agree and a loop that keeps its shapes, as LiteRT does when it allocates.
std::vector<std::optional<TensorType>> forecast_types(const SourceModel& model, ConstantFolder& folder, size_t graph,
                                                      const std::vector<TensorType>& inputs);

}  // namespace edgewise::tflite
