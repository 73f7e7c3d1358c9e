// How TFLite's kernels multiply by weights, which convolutions, dense layers and recurrent layers share.
#pragma once

#include "formats/tflite/operator_view.h"
#include "ops/linear.h"

namespace edgewise::tflite {

/// Whether these are 8-bit weights for a float input: a "dynamic range" operator.
bool is_hybrid(const GraphBuilder& graph, TensorId x, TensorId weights);

/// The weights in a form that Conv and Dense take for this input.
TensorId weights_for(GraphBuilder& graph, TensorId x, TensorId weights);

/// Float [..., K] times weights [O, K] that may be hybrid, plus a bias that may be kNoTensor.
TensorId float_dense(GraphBuilder& graph, const Options& options, TensorId x, TensorId weights, TensorId bias,
                     Clamp clamp = {});

/// The int32 sums of a quantised input [..., K] times weights [O, K], plus a bias that may be kNoTensor.
TensorId integer_sums(GraphBuilder& graph, TensorId x, TensorId weights, TensorId bias);

}  // namespace edgewise::tflite
