#pragma once

#include "formats/tflite/options.h"
#include "ops/resize.h"

namespace edgewise::tflite {

/// The taps with which TFLite's kernel for this element resizes an axis from one positive length to another.
ResizeAxis resampling_table(int axis, int64_t input, int64_t output, Interpolation interpolation, DataType element,
                            const Options& options);

}  // namespace edgewise::tflite
