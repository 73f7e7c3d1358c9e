#include "media/fit.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace edgewise {
namespace {

/// Pillow's precision. Quantised models amplify even a tie that rounds the other way, so matching it lets a user
/// reproduce the scores of a Python script.
constexpr int kWeightBits = 22;

/// The picture's pixels that make one of the input's. None, in a letterbox's bars.
struct Taps {
  int first = 0;
  std::vector<int32_t> weights;

  uint8_t apply(const uint8_t* first_value, size_t stride) const {
    int64_t sum = 1 << (kWeightBits - 1);
    for (size_t i = 0; i < weights.size(); ++i) sum += int64_t{weights[i]} * first_value[i * stride];
    return static_cast<uint8_t>(std::min<int64_t>(sum >> kWeightBits, 255));
  }
};

Taps taps_for(int pixel, const PictureSize& extent) {
  const double step = extent.picture_size / extent.length;
  const double centre = (pixel + 0.5 - extent.start) * step;
  if (centre < 0 || centre > extent.picture_size) return {};
  const double radius = std::max(1.0, step);
  Taps taps{.first = static_cast<int>(std::max(0.0, centre - radius))};
  std::vector<double> weights;
  for (int i = taps.first; i < extent.picture_size && i < centre + radius; ++i) {
    weights.push_back(std::max(0.0, 1 - std::abs(i + 0.5 - centre) / radius));
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (const double weight : weights) {
    taps.weights.push_back(static_cast<int32_t>(std::lround(std::ldexp(weight / total, kWeightBits))));
  }
  return taps;
}

/// Resizes each row, and returns the rows as columns: doing so twice resizes both ways.
Image resize_rows_and_transpose(const Image& source, const PictureSize& extent) {
  std::vector<Taps> all_taps;
  for (int x = 0; x < extent.input_size; ++x) all_taps.push_back(taps_for(x, extent));
  Image result(source.height, extent.input_size, source.channels, kLetterboxGrey);
  for (int y = 0; y < source.height; ++y) {
    for (int x = 0; x < extent.input_size; ++x) {
      const Taps& taps = all_taps[x];
      for (int c = 0; c < source.channels && !taps.weights.empty(); ++c) {
        result.at(y, x)[c] = taps.apply(source.at(taps.first, y) + c, source.channels);
      }
    }
  }
  return result;
}

}  // namespace

ImagePlacement place(const Image& picture, int width, int height, Fit fit) {
  const double across = static_cast<double>(width) / picture.width;
  const double down = static_cast<double>(height) / picture.height;
  const auto extent = [&](int picture_size, int input_size) -> PictureSize {
    if (fit == Fit::Stretch) return {picture_size, input_size, 0, static_cast<double>(input_size)};
    const double scale = fit == Fit::Crop ? std::max(across, down) : std::min(across, down);
    const double length = std::max(1.0, std::round(picture_size * scale));
    return {picture_size, input_size, std::trunc((input_size - length) / 2), length};
  };
  return {extent(picture.width, width), extent(picture.height, height)};
}

Image resize(const Image& picture, const ImagePlacement& placement) {
  return resize_rows_and_transpose(resize_rows_and_transpose(picture, placement.x), placement.y);
}

}  // namespace edgewise
