#include "media/image.h"

#include <algorithm>
#include <memory>

#include <stb_image.h>
#include <stb_image_write.h>
#include <webp/decode.h>

#include "base/limits.h"
#include "media/orientation.h"

namespace edgewise {
namespace {

/// stb makes up zeros for what lies past the end of a file. Reading through this tells when it did.
struct Source {
  static int read(void* self, char* target, int size) {
    auto& source = *static_cast<Source*>(self);
    source.ran_out = source.ran_out || (size > 0 && source.rest.empty());
    const size_t count = source.rest.copy(target, std::max(size, 0));
    source.rest.remove_prefix(count);
    return static_cast<int>(count);
  }
  static void skip(void* self, int size) {
    std::string_view& rest = static_cast<Source*>(self)->rest;
    rest.remove_prefix(std::min<size_t>(rest.size(), std::max(size, 0)));
  }
  static int at_end(void* self) { return static_cast<Source*>(self)->rest.empty() ? 1 : 0; }
  static constexpr stbi_io_callbacks kCallbacks = {read, skip, at_end};

  std::string_view rest;
  bool ran_out = false;
};

void check_size(int64_t width, int64_t height) {
  require_input(width > 0 && height > 0, "an image of {}x{} pixels is empty", width, height);
  require_within(Limit::ImagePixels, width * height, "an image of {}x{} has too many pixels", width, height);
}

Image over_white(const uint8_t* source, int width, int height, int stored_channels, Notes& notes) {
  const bool has_alpha = stored_channels % 2 == 0;
  Image image(width, height, stored_channels - (has_alpha ? 1 : 0));
  bool transparent = false;
  for (auto target = image.pixels.begin(); target != image.pixels.end(); source += stored_channels) {
    const int alpha = has_alpha ? source[image.channels] : 255;
    transparent = transparent || alpha != 255;
    for (int c = 0; c < image.channels; ++c)
      *target++ = static_cast<uint8_t>((source[c] * alpha + 127) / 255 + 255 - alpha);
  }
  if (transparent) notes.emplace_back("transparent parts laid over white");
  return image;
}

Image decode_webp(std::string_view file, Notes& notes) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(file.data());
  WebPBitstreamFeatures features{};
  require_input(WebPGetFeatures(bytes, file.size(), &features) == VP8_STATUS_OK, "the image is truncated or damaged");
  require_input(features.has_animation == 0, "it is an animation, not one picture");
  check_size(features.width, features.height);
  const std::unique_ptr<uint8_t, decltype(&WebPFree)> pixels(
      WebPDecodeRGBA(bytes, file.size(), &features.width, &features.height), WebPFree);
  require_input(pixels != nullptr, "the image is truncated or damaged");
  return over_white(pixels.get(), features.width, features.height, 4, notes);
}

}  // namespace

Image::Image(int width, int height, int channels, uint8_t fill) : width(width), height(height), channels(channels) {
  check_size(width, height);
  pixels.assign(static_cast<size_t>(width) * height * channels, fill);
}

Image decode_image(std::string_view file, Notes& notes) {
  if (file.starts_with("RIFF")) return decode_webp(file, notes);
  int width = 0;
  int height = 0;
  int channels = 0;
  Source header{file};
  if (stbi_info_from_callbacks(&Source::kCallbacks, &header, &width, &height, &channels) != 0) {
    check_size(width, std::abs(int64_t{height}));  // Negative in a BMP that is stored top row first.
  }
  Source source{file};
  const std::unique_ptr<uint8_t, decltype(&stbi_image_free)> pixels(
      stbi_load_from_callbacks(&Source::kCallbacks, &source, &width, &height, &channels, 0), stbi_image_free);
  require_input(!source.ran_out, "the image is truncated");
  if (!pixels) {
    const char* reason = stbi_failure_reason();
    fail(ErrorKind::InvalidArgument, "the image cannot be decoded: {}", reason != nullptr ? reason : "it is damaged");
  }
  Image image = over_white(pixels.get(), width, height, channels, notes);
  const int orientation = exif_orientation(file);
  if (orientation == kUpright) return image;
  notes.emplace_back("turned upright by its EXIF tag");
  return turn_upright(image, orientation);
}

std::string encode_png(const Image& image) {
  std::string file;
  const auto append = [](void* target, void* bytes, int size) {
    static_cast<std::string*>(target)->append(static_cast<const char*>(bytes), size);
  };
  if (stbi_write_png_to_func(append, &file, image.width, image.height, image.channels, image.pixels.data(), 0) == 0) {
    fail(ErrorKind::Runtime, "out of memory while encoding a PNG");
  }
  return file;
}

Image with_channels(Image image, int channels) {
  if (image.channels == channels) return image;
  Image result(image.width, image.height, channels);
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < image.width; ++x) {
      const uint8_t* pixel = image.at(x, y);
      // ITU-R BT.601 luma, to the 16 bits that Pillow gives it.
      const int grey =
          channels == 1 ? (19595 * pixel[0] + 38470 * pixel[1] + 7471 * pixel[2] + 0x8000) >> 16 : pixel[0];
      std::fill_n(result.at(x, y), channels, static_cast<uint8_t>(grey));
    }
  }
  return result;
}

}  // namespace edgewise
