// Dense and pointwise float layers with so few outputs, as a detector's heads have, that a matrix product would leave
// most lanes idle. Here a lane is a pixel.

#include <algorithm>

#include "backends/cpu_acc/layers/linear_layer.h"
#include "base/checked.h"

namespace edgewise::cpu_acc {
namespace {

constexpr int64_t kNarrowBandPixels = 256;

class NarrowLayer final : public LinearLayer {
 public:
  NarrowLayer(StepBuilder& builder, const LinearView& linear)
      : LinearLayer(builder, linear, nullptr, /*flat=*/true, DataType::Float32, DataType::Float32),
        kernels_(builder.kernels),
        weights_(builder.graph.tensors[linear.weights_id].constant->bytes()),
        planes_(builder.own_scratch(extent.channels * kNarrowBandPixels * 4)) {
    kernel = "dot products";
    row_granule = kernels_.lanes;
    plan_sums(builder, linear, 0);
  }

  void compute(const Worker& worker, const Region& region, const OutputBlock& target) const override {
    auto* planes = worker.own<float>(planes_);
    const int64_t depth = input_.extent.channels;
    const SumFinish finishing = sum_finish(0);
    for (int64_t first = region.rows.begin; first < region.rows.end; first += kNarrowBandPixels) {
      const int64_t count = std::min(kNarrowBandPixels, region.rows.end - first);
      const OutputBlock out = advanced(target, first - region.rows.begin);
      const auto* pixels = reinterpret_cast<const float*>(input_.row(worker, 0, first));
      kernels_.transposed_product({.a = weights_.data<float>(),
                                   .a_stride = depth,
                                   .b = pixels,
                                   .c = planes,
                                   .c_stride = count,
                                   .rows = extent.channels,
                                   .columns = count,
                                   .depth = depth});
      add_({.x = {planes, count},
            .y = {finishing.bias, 1},
            .out = {planes, count},
            .rows = extent.channels,
            .columns = count},
           {.clamp = finishing.clamp});
      kernels_.transpose(
          {.x = {planes, count}, .out = {out.data, out.pixel_stride}, .rows = extent.channels, .columns = count});
      finish(worker, {0, {first, first + count}, region.channels}, out);
    }
  }

 private:
  const KernelTable& kernels_;
  ElementKernel add_ = kernels_.binary(BinaryKind::Add, true, false);
  Bytes weights_;
  Slot planes_;
};

}  // namespace

std::unique_ptr<Layer> make_narrow_layer(StepBuilder& builder, const LinearView& linear,
                                         const ChainPosition& position) {
  if (!linear.has_float_weights() || !linear.is_pointwise() || linear.groups != 1 || position.upstream ||
      position.feeds_layer)
    return nullptr;
  // In vector operations for each pixel. Adding up a dot product's lanes takes about three.
  const ImageShape output = ImageShape::of_pixels(linear.output.shape);
  const int64_t depth = linear.input.shape.back();
  const int64_t operations = output.channels * (divide_up(depth, builder.kernels.lanes) + 3);
  if (2 * operations > depth || output.channels >= builder.kernels.lanes || output.height < builder.kernels.lanes)
    return nullptr;
  return std::make_unique<NarrowLayer>(builder, linear);
}

}  // namespace edgewise::cpu_acc
