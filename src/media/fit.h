// Fitting a picture to the size that a model takes, and finding the way back.
#pragma once

#include "media/image.h"

namespace edgewise {

enum class Fit {
  Stretch,
  Crop,       ///< Keeps the proportions, and cuts off what sticks out on either side.
  Letterbox,  ///< Keeps the proportions, and pads both sides with kLetterboxGrey.
};

inline constexpr uint8_t kLetterboxGrey = 128;

/// Where a picture lies on the input, along one axis.
struct PictureSize {
  int picture_size = 1;
  int input_size = 1;
  double start = 0;   ///< In the input's pixels; negative when cropped.
  double length = 1;  ///< Likewise.

  /// From a fraction of the input to the picture's pixels, and back.
  double to_picture(double fraction) const { return (fraction * input_size - start) / length * picture_size; }
  double to_fraction(double pixel) const { return (start + pixel / picture_size * length) / input_size; }
};

struct ImagePlacement {
  PictureSize x;
  PictureSize y;
};

ImagePlacement place(const Image& picture, int width, int height, Fit fit);

/// Bilinear, with the filter widened when shrinking so that every pixel counts. This is Pillow's BILINEAR.
Image resize(const Image& picture, const ImagePlacement& placement);

}  // namespace edgewise
