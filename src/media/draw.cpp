#include "media/draw.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <stb_easy_font.h>

namespace edgewise {
namespace {

using Colour = std::array<uint8_t, 3>;

constexpr Colour kBlack = {0, 0, 0};
constexpr int kLineHeight = 12;  // Of stb's font, with a margin.

/// Bright, and far in hue from those of the classes beside it.
Colour colour_of(int64_t index) {
  constexpr double kGoldenTurn = 0.381966;
  const double hue = 6 * std::fmod(std::abs(static_cast<double>(index)) * kGoldenTurn, 1.0);
  const auto level = [&](double peak) {
    const double distance = std::abs(std::remainder(hue - peak, 6.0));
    return static_cast<uint8_t>(70 + 185 * std::clamp(2 - distance, 0.0, 1.0));
  };
  return {level(0), level(2), level(4)};
}

class Canvas {
 public:
  /// Lines and letters grow with the picture, so that they can be seen when it is shown whole.
  explicit Canvas(const Image& picture)
      : image_(with_channels(picture, 3)), unit_(1 + std::max(picture.width, picture.height) / 600) {}

  Image finish() { return std::move(image_); }

  void boxes(const Detections& detections) {
    for (auto box = detections.found.rbegin(); box != detections.found.rend(); ++box) {  // The best ends on top.
      const Colour colour = colour_of(box->what.index);
      const double line = 2.0 * unit_;
      fill(box->left, box->top, box->right, box->top + line, colour);
      fill(box->left, box->bottom - line, box->right, box->bottom, colour);
      fill(box->left, box->top, box->left + line, box->bottom, colour);
      fill(box->right - line, box->top, box->right, box->bottom, colour);
      caption(fmt::format("{} {:.2f}", box->what.name(), box->what.score), box->left,
              std::max(0.0, box->top - kLineHeight * unit_), colour);
    }
  }

  /// Class 0 is left clear, being the background in most models.
  void mask(const Segmentation& segmentation, const ImagePlacement& placement) {
    for (int y = 0; y < image_.height; ++y) {
      const std::optional<int64_t> row = cell_at(y, segmentation.height, placement.y);
      for (int x = 0; x < image_.width && row; ++x) {
        const std::optional<int64_t> column = cell_at(x, segmentation.width, placement.x);
        const int32_t index = column ? segmentation.classes[*row * segmentation.width + *column] : 0;
        if (index != 0) tint(image_.at(x, y), colour_of(index));
      }
    }
    double top = 0;
    for (const ScoredClass& share : segmentation.shares) {
      if (share.index == 0 || top >= image_.height) continue;
      caption(fmt::format("{} {:.1f}%", share.name(), 100 * share.score), 0, top, colour_of(share.index));
      top += kLineHeight * unit_;
    }
  }

 private:
  /// Nothing for a pixel that was cropped away.
  static std::optional<int64_t> cell_at(int pixel, int64_t cells, const PictureSize& extent) {
    const auto cell = static_cast<int64_t>(std::floor(extent.to_fraction(pixel + 0.5) * static_cast<double>(cells)));
    return cell >= 0 && cell < cells ? std::optional(cell) : std::nullopt;
  }

  static void tint(uint8_t* pixel, Colour colour) {
    for (size_t c = 0; c < colour.size(); ++c) pixel[c] = static_cast<uint8_t>((pixel[c] + colour[c]) / 2);
  }

  void fill(double left, double top, double right, double bottom, Colour colour) {
    const auto within = [](double edge, int size) {
      return static_cast<int>(std::clamp<double>(std::round(edge), 0, size));
    };
    for (int y = within(top, image_.height); y < within(bottom, image_.height); ++y) {
      for (int x = within(left, image_.width); x < within(right, image_.width); ++x) {
        std::ranges::copy(colour, image_.at(x, y));
      }
    }
  }

  /// Moves left if it would not fit. The font has only ASCII.
  void caption(std::string text, double left, double top, Colour background) {
    struct Vertex {
      float x, y, z;
      uint32_t colour;
    };
    constexpr size_t kLongest = 80;
    constexpr size_t kMostVerticesPerLetter = 64;
    std::erase_if(text, [](char byte) { return (byte & 0xc0) == 0x80; });
    std::ranges::replace_if(
        text, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
    text.resize(std::min(text.size(), kLongest));

    const double width = (stb_easy_font_width(text.data()) + 3) * unit_;
    left = std::round(std::max(0.0, std::min(left, image_.width - width)));
    top = std::round(top);
    fill(left, top, left + width, top + kLineHeight * unit_, background);
    std::vector<Vertex> corners(text.size() * kMostVerticesPerLetter);
    const size_t strokes = stb_easy_font_print(2, 2, text.data(), nullptr, corners.data(),
                                               static_cast<int>(corners.size() * sizeof(Vertex)));
    for (size_t i = 0; i < strokes; ++i) {
      const Vertex& from = corners[4 * i];
      const Vertex& to = corners[4 * i + 2];
      const double unit = unit_;
      fill(left + from.x * unit, top + from.y * unit, left + to.x * unit, top + to.y * unit, kBlack);
    }
  }

  Image image_;
  int unit_;
};

}  // namespace

std::optional<Image> draw(const Image& picture, const ImagePlacement& placement, std::span<const Finding> findings) {
  for (const Finding& finding : findings) {
    const auto* detections = std::get_if<Detections>(&finding.content);
    const auto* segmentation = std::get_if<Segmentation>(&finding.content);
    if (detections == nullptr && segmentation == nullptr) continue;
    Canvas canvas(picture);
    if (detections != nullptr) canvas.boxes(*detections);
    if (segmentation != nullptr) canvas.mask(*segmentation, placement);
    return canvas.finish();
  }
  return std::nullopt;
}

}  // namespace edgewise
