#pragma once

#include <span>

#include "quantize/weight_rounding.h"

namespace edgewise {

struct LayerConstants {
  Tensor weights;
  Tensor bias;
};

/// The int8 weights and int32 bias of a float Conv, TransposedConv or Dense.
/// Given the mean of each element of its input, the bias makes up for what rounding the weights adds on average.
/// Without a covariance, each weight is rounded to the nearest step.
LayerConstants quantize_constants(const Graph& graph, const Node& layer, float input_scale,
                                  std::span<const float> means, const InputCovariance* covariance);

}  // namespace edgewise
