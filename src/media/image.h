// Pictures in memory, and in PNG, JPEG, BMP and WebP files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "media/notes.h"

namespace edgewise {

/// Eight-bit grey or RGB, top row first.
struct Image {
  Image() = default;
  Image(int width, int height, int channels, uint8_t fill = 0);

  uint8_t* at(int x, int y) { return &pixels[(static_cast<size_t>(y) * width + x) * channels]; }
  const uint8_t* at(int x, int y) const { return &pixels[(static_cast<size_t>(y) * width + x) * channels]; }

  int width = 0;
  int height = 0;
  int channels = 0;
  std::vector<uint8_t> pixels;
};

/// The picture as a viewer shows it: upright, and over white where it is transparent.
Image decode_image(std::string_view file, Notes& notes);
std::string encode_png(const Image& image);

/// Converts to grey (1) or RGB (3).
Image with_channels(Image image, int channels);

}  // namespace edgewise
