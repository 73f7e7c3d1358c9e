// A picture as a model's input.
#pragma once

#include "edgewise/tensor.h"
#include "media/fit.h"
#include "media/metadata.h"
#include "media/pixel_scaling.h"

namespace edgewise {

struct ImageOptions {
  Fit fit = Fit::Stretch;
  bool bgr = false;
  /// Stores each byte unchanged, even as int8: some sample pictures for microcontrollers hold signed pixels.
  bool raw_pixels = false;
  ScalingOptions scaling;
};

struct ImageInput {
  Tensor tensor;
  ImagePlacement placement;
};

/// Resizes, lays out, normalises and quantises. In `input`, a dimension of -1 is free.
ImageInput image_to_tensor(const Image& picture, const TensorInfo& input, const TensorMetadata& metadata,
                           const ImageOptions& options, Notes& notes);

}  // namespace edgewise
