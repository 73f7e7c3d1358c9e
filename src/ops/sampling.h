// Reading float32 images [N, spatial..., C] at positions that are themselves data.
#pragma once

#include "graph/op.h"
#include "ops/resize.h"

namespace edgewise {

/// The weight that cubic convolution (Keys, 1981) gives to a sample at this distance.
double cubic_weight(double distance, double coefficient);

/// What lies outside an image.
enum class Border : uint8_t {
  Zeros,
  Edge,       ///< a a | a b c | c c
  Reflect,    ///< c b | a b c | b a
  Symmetric,  ///< b a | a b c | c b
};

/// (image, positions [N, any..., D]) to [N, any..., C]. A position has a coordinate, in pixels, per spatial axis.
struct GridSample {
  Interpolation interpolation = Interpolation::Linear;
  Border border = Border::Zeros;

  static constexpr std::string_view kName = "GridSample";
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const GridSample&) const = default;
};

/// (image [N, H, W, C], regions [R, 4] as x, y, x, y in pixels, each region's image [R]) to [R, height, width, C].
/// Each output pixel pools a grid of bilinear samples from its share of the region.
struct RoiAlign {
  int64_t height = 1;
  int64_t width = 1;
  int64_t samples = 0;     ///< Along each side of that grid; 0 for about one per input pixel.
  float least_extent = 0;  ///< If positive, smaller regions grow to this.
  bool maximum = false;    ///< The largest weighted corner of any sample, instead of the samples' average.

  static constexpr std::string_view kName = "RoiAlign";
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const RoiAlign&) const = default;
};

}  // namespace edgewise
