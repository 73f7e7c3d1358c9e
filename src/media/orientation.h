// Cameras store pixels as the sensor saw them, with an EXIF tag that says which way is up.
#pragma once

#include <string_view>

#include "media/image.h"

namespace edgewise {

inline constexpr int kUpright = 1;

/// From 1 to 8, for a JPEG or PNG file. Like a viewer, it takes a missing or damaged tag as kUpright.
int exif_orientation(std::string_view file);

Image turn_upright(const Image& stored, int orientation);

}  // namespace edgewise
