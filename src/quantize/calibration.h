// Running the float graph on the samples, to learn what values its tensors take.
#pragma once

#include <map>
#include <vector>

#include "quantize/probe.h"
#include "quantize/ranges.h"
#include "quantize/weight_rounding.h"

namespace edgewise {

struct Observation {
  Range seen;
  float least_magnitude = std::numeric_limits<float>::infinity();
  /// Beyond this, no reader's int8 output would change.
  Range telling = Range::everything();
  Range chosen;                                 ///< By the range method, within both of those.
  std::vector<float> means;                     ///< Over the samples, for each element of a layer's input.
  std::shared_ptr<InputCovariance> covariance;  ///< For a layer's output: that of what its weights meet.
};

/// For each float tensor that is not constant.
using Observations = std::map<TensorId, Observation>;

Observations calibrate(const std::shared_ptr<const LoadedModel>& model, const Graph& graph,
                       std::span<const Arguments> samples, const QuantizeOptions& options);

}  // namespace edgewise
