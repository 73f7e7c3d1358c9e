// Float layers with so few outputs, as a detector's heads and a vocoder's last layer have, that a matrix product would
// leave most lanes idle. Here a lane is a pixel. Each window must be one run of memory.

#include <algorithm>

#include "backends/cpu_acc/layers/linear_layer.h"
#include "base/checked.h"

namespace edgewise::cpu_acc {
namespace {

constexpr int64_t kNarrowBandPixels = 256;

class NarrowLayer final : public LinearLayer {
 public:
  NarrowLayer(StepBuilder& builder, const LinearView& linear, Geometry geometry)
      : LinearLayer(builder, linear, nullptr, geometry, DataType::Float32, DataType::Float32),
        kernels_(builder.kernels),
        axis_(linear.window[0]),
        band_(builder, input_, {0, 1}, (kNarrowBandPixels - 1) * axis_.stride + axis_.size,
              geometry == Geometry::Pixels),
        weights_(builder.graph.tensors[linear.weights_id].constant->bytes()),
        planes_(builder.own_scratch(extent.channels * kNarrowBandPixels * 4)) {
    kernel = "dot products";
    row_granule = kernels_.lanes;
    plan_sums(builder, linear, 0);
  }

  void compute(const Worker& worker, const Region& region, const OutputBlock& target) const override {
    auto* planes = worker.own<float>(planes_);
    const int64_t depth = axis_.size * input_.extent.channels;
    const SumFinish finishing = sum_finish(0);
    for (int64_t first = region.rows.begin; first < region.rows.end; first += kNarrowBandPixels) {
      const int64_t count = std::min(kNarrowBandPixels, region.rows.end - first);
      const OutputBlock out = advanced(target, first - region.rows.begin);
      const Range inputs{axis_.source(first, 0), axis_.source(first + count - 1, axis_.size)};
      const auto* pixels = reinterpret_cast<const float*>(band_.load(worker, region.image, inputs));
      kernels_.transposed_product({.a = weights_.data<float>(),
                                   .a_stride = depth,
                                   .b = pixels,
                                   .b_stride = axis_.stride * input_.extent.channels,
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
      finish(worker, {region.image, {first, first + count}, region.channels}, out);
    }
  }

 private:
  const KernelTable& kernels_;
  WindowAxis axis_;
  PaddedBand band_;
  ElementKernel add_ = kernels_.binary(BinaryKind::Add, true, false);
  Bytes weights_;
  Slot planes_;
};

}  // namespace

std::unique_ptr<Layer> make_narrow_layer(StepBuilder& builder, const LinearView& linear, Geometry geometry) {
  if (!linear.has_float_weights() || linear.groups != 1 || geometry == Geometry::Images ||
      linear.window[0].dilation != 1 || builder.context.stored_type(linear.node.output()) != DataType::Float32) {
    return nullptr;
  }
  // In vector operations for each pixel. Adding up a dot product's lanes takes about three.
  const ImageShape output = ImageShape::of(linear.output.shape, geometry);
  const int64_t depth = linear.taps() * linear.depth();
  const int64_t operations = output.channels * (divide_up(depth, builder.kernels.lanes) + 3);
  if (2 * operations > depth || output.channels >= builder.kernels.lanes || output.height < builder.kernels.lanes)
    return nullptr;
  return std::make_unique<NarrowLayer>(builder, linear, geometry);
}

}  // namespace edgewise::cpu_acc
