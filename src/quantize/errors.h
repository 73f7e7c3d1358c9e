#pragma once

#include "quantize/integer_graph.h"

namespace edgewise {

/// Runs both graphs on the samples, and compares them layer by layer.
QuantizeReport measure_errors(const std::shared_ptr<const LoadedModel>& model, const tflite::NamedGraph& floats,
                              const IntegerGraph& integers, std::span<const Arguments> samples,
                              const QuantizeOptions& options);

}  // namespace edgewise
