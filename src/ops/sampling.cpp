#include "ops/sampling.h"

#include <cmath>

#include "ops/checks.h"

namespace edgewise {
namespace {

constexpr size_t kMaxAxes = 3;

/// The pixels that one coordinate reads along its axis, without those that a border of zeros supplies.
struct Taps {
  std::array<int64_t, 4> pixels;
  std::array<float, 4> weights;
  int count = 0;
};

/// -1 for a zero.
int64_t pixel_inside(int64_t pixel, int64_t length, Border border) {
  if (pixel >= 0 && pixel < length) return pixel;
  if (border == Border::Zeros || length == 0) return -1;
  if (border == Border::Edge || length == 1) return pixel < 0 ? 0 : length - 1;
  const int64_t repeated = border == Border::Symmetric ? 1 : 0;
  const int64_t period = 2 * (length - 1 + repeated);
  const int64_t phase = (pixel % period + period) % period;
  return phase < length ? phase : period - repeated - phase;
}

Taps taps_at(float coordinate, int64_t length, GridSample op) {
  constexpr float kFar = 0x1p40F;
  constexpr double kCubicCoefficient = -0.75;
  const double x = coordinate > -kFar ? std::min(coordinate, kFar) : -kFar;
  const int count = op.interpolation == Interpolation::Nearest ? 1 : op.interpolation == Interpolation::Linear ? 2 : 4;
  const auto first = static_cast<int64_t>(count == 1 ? std::nearbyint(x) : std::floor(x)) - (count == 4 ? 1 : 0);
  Taps taps;
  for (int64_t pixel = first; pixel < first + count; ++pixel) {
    const double distance = std::abs(x - static_cast<double>(pixel));
    taps.pixels[taps.count] = pixel_inside(pixel, length, op.border);
    taps.weights[taps.count] = static_cast<float>(count == 1   ? 1
                                                  : count == 2 ? 1 - distance
                                                               : cubic_weight(distance, kCubicCoefficient));
    if (taps.pixels[taps.count] >= 0) ++taps.count;
  }
  return taps;
}

/// Calls `visit(channels, weight)` for each pixel of one image that a position reads.
template <typename Visitor>
void for_each_tap(const Tensor& images, int64_t image, std::span<const Taps> axes, const Visitor& visit) {
  int count = 1;
  for (const Taps& taps : axes) count *= taps.count;
  for (int combination = 0; combination < count; ++combination) {
    int64_t pixel = image;
    float weight = 1;
    int rest = combination;
    for (size_t axis = 0; axis < axes.size(); rest /= axes[axis++].count) {
      pixel = pixel * images.shape()[axis + 1] + axes[axis].pixels[rest % axes[axis].count];
      weight *= axes[axis].weights[rest % axes[axis].count];
    }
    visit(images.data<float>() + pixel * images.shape().back(), weight);
  }
}

/// One axis of a region, divided into bins of evenly spaced samples.
class RegionAxis {
 public:
  RegionAxis(const RoiAlign& op, float start, float end, int64_t bins, int64_t length)
      : start_(start), length_(length) {
    constexpr float kMostSamples = 1024;
    bin_ = (op.least_extent > 0 ? std::max(end - start, op.least_extent) : end - start) / static_cast<float>(bins);
    const float wanted = op.samples > 0 ? static_cast<float>(op.samples) : std::max(std::ceil(bin_), 0.0F);
    if (!(wanted <= kMostSamples))
      fail(ErrorKind::Runtime, "a region from {} to {} needs too many samples", start, end);
    samples = static_cast<int>(wanted);
  }

  /// A sample within one pixel of the image reads its edge; one further out reads zero.
  Taps taps(int64_t bin, int sample) const {
    const float x =
        start_ + bin_ * (static_cast<float>(bin) + (static_cast<float>(sample) + 0.5F) / static_cast<float>(samples));
    const auto last = static_cast<float>(length_ - 1);
    if (length_ == 0 || !(x >= -1 && x <= last + 1)) return {};
    return taps_at(std::clamp(x, 0.0F, last), length_, {Interpolation::Linear, Border::Edge});
  }

  int samples;

 private:
  float start_;
  float bin_;
  int64_t length_;
};

void require_floats(std::string_view op, const Inference& inference) {
  for (const size_t i : {0, 1}) require_type(inference.input(i).element == DataType::Float32, op, inference.input(i));
}

}  // namespace

double cubic_weight(double distance, double coefficient) {
  const double x = std::abs(distance);
  if (x <= 1) return ((coefficient + 2) * x - (coefficient + 3)) * x * x + 1;
  return x < 2 ? coefficient * (((x - 5) * x + 8) * x - 4) : 0;
}

void GridSample::infer(Inference& inference) const {
  require_floats(kName, inference);
  const TensorType& image = inference.input(0);
  Shape shape = inference.input(1).shape;
  require(
      image.rank() > 2 && shape.size() >= 2 && shape.front() == image.shape.front() && shape.back() == image.rank() - 2,
      "the positions {} do not fit the image {}", inference.input(1), image);
  require_supported(shape.back() <= int64_t{kMaxAxes}, "images of more than {} axes cannot be sampled", kMaxAxes);
  shape.back() = image.shape.back();
  inference.add_output(std::move(shape), image);
}

void GridSample::run(const Operands& operands) const {
  const Tensor& image = operands.input(0);
  Tensor& output = operands.output();
  const size_t axes = image.rank() - 2;
  const int64_t channels = image.shape().back();
  const int64_t points = output.size() / channels;
  std::ranges::fill(output.values<float>(), 0.0F);
  for (int64_t point = 0; point < points; ++point) {
    std::array<Taps, kMaxAxes> taps;
    for (size_t axis = 0; axis < axes; ++axis) {
      taps[axis] = taps_at(operands.input(1).data<float>()[point * axes + axis], image.shape()[axis + 1], *this);
    }
    float* sums = output.data<float>() + point * channels;
    for_each_tap(image, point / (points / image.shape()[0]), std::span(taps).first(axes),
                 [&](const float* pixel, float weight) {
                   for (int64_t c = 0; c < channels; ++c) sums[c] += weight * pixel[c];
                 });
  }
}

void RoiAlign::infer(Inference& inference) const {
  require_floats(kName, inference);
  const TensorType& image = inference.input(0);
  const int64_t regions = inference.input(2).size();
  require(image.rank() == 4, "{} is no batch of images", image);
  require_shape("regions", inference.input(1), {regions, 4});
  inference.add_output({regions, height, width, image.shape.back()}, image);
}

void RoiAlign::run(const Operands& operands) const {
  const Tensor& images = operands.input(0);
  const int64_t channels = images.shape().back();
  for (int64_t bin = 0; bin < operands.output().size() / channels; ++bin) {
    const int64_t region = bin / (height * width);
    const int64_t image = integer_at(operands.input(2), region);
    if (image < 0 || image >= images.shape()[0])
      fail(ErrorKind::Runtime, "a region lies in image {} of {}", image, images.shape()[0]);
    const float* corners = operands.input(1).data<float>() + 4 * region;
    const RegionAxis rows(*this, corners[1], corners[3], height, images.shape()[1]);
    const RegionAxis columns(*this, corners[0], corners[2], width, images.shape()[2]);
    const int samples = rows.samples * columns.samples;

    const std::span results(operands.output().data<float>() + bin * channels, channels);
    std::ranges::fill(results, maximum && samples > 0 ? -INFINITY : 0);
    for (int sample = 0; sample < samples; ++sample) {
      const Taps taps[] = {rows.taps(bin / width % height, sample / columns.samples),
                           columns.taps(bin % width, sample % columns.samples)};
      if (maximum && taps[0].count * taps[1].count == 0) {
        for (float& result : results) result = std::max(result, 0.0F);
      }
      for_each_tap(images, image, taps, [&](const float* pixel, float weight) {
        for (int64_t c = 0; c < channels; ++c) {
          results[c] = maximum ? std::max(results[c], weight * pixel[c])
                               : results[c] + weight / static_cast<float>(samples) * pixel[c];
        }
      });
    }
  }
}

}  // namespace edgewise
