// A picture as a model's input.
#pragma once

#include <optional>

#include "edgewise/tensor.h"
#include "media/fit.h"
#include "media/metadata.h"

namespace edgewise {

struct ImageOptions {
  Fit fit = Fit::Stretch;
  bool bgr = false;
  /// Stores each byte unchanged, even as int8: some sample pictures for microcontrollers hold signed pixels.
  bool raw_pixels = false;
  /// In the model's order of channels. Takes the place of the metadata's.
  std::optional<Normalization> normalization;
};

struct ImageInput {
  Tensor tensor;
  ImagePlacement placement;
};

/// Resizes, lays out, normalises and quantises. In `input`, a dimension of -1 is free.
ImageInput image_to_tensor(const Image& picture, const TensorInfo& input, const TensorMetadata& metadata,
                           const ImageOptions& options, Notes& notes);

/// "(pixel - 127.5) / 127.5"
std::string formula(const Normalization& normalization);

}  // namespace edgewise
