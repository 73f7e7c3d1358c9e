// 8-bit 3 x 3 depthwise convolution on a kernel that can also requantise. The input's zero point is folded into the
// bias.

#include "backends/cpu_acc/layers/linear_layer.h"
#include "backends/cpu_acc/packing.h"
#include "backends/weight_cache.h"

namespace edgewise::cpu_acc {
namespace {

constexpr int64_t kTaps = 9;

Bytes pack_by_tap(const Context& context, const LinearView& linear) {
  const ConstantPtr& constant = context.graph.tensors[linear.weights_id].constant;
  const std::string layout = layout_name("depthwise 3x3", context.kernels, linear.weights, {});
  return context.weights.get(constant, layout, [&](const Bytes& values) {
    const std::shared_ptr<std::byte> packed = context.weights.allocate(values.size());
    const auto flip = static_cast<std::byte>(move_between(linear.weights.element, DataType::Int8));
    for (int64_t i = 0; i < linear.weights.size(); ++i) {
      packed.get()[i % kTaps * linear.groups + i / kTaps] = values.data()[i] ^ flip;
    }
    return Bytes(packed, values.size());
  });
}

class Depthwise3x3Layer final : public LinearLayer {
 public:
  Depthwise3x3Layer(StepBuilder& builder, const LinearView& linear, ChainPosition position)
      : LinearLayer(builder, linear, std::move(position.upstream), Geometry::Images, DataType::Int8, DataType::Int32),
        run_(builder.kernels.depthwise_3x3),
        stride_(linear.window[1].stride),
        ring_(builder, input_, linear.window[0], columns_under(linear.window[1], extent.width)),
        weights_(pack_by_tap(builder.context, linear)) {
    kernel = "depthwise 3x3 i8";
    widest_scaled_ = 2;
    cycles += 2 * static_cast<double>(linear.output.size());
    std::vector<int32_t> weight_sums(extent.channels);
    for (int64_t i = 0; i < linear.weights.size(); ++i) weight_sums[i % extent.channels] += weights_.data<int8_t>()[i];
    plan_sums(builder, linear, extent.width * extent.channels, weight_sums);
  }

  void start(const Worker& worker) const override {
    Layer::start(worker);
    ring_.start(worker);
  }

  void compute(const Worker& worker, const Region& region, const OutputBlock& target) const override {
    Depthwise3x3Call call{.pixel_stride = ring_.pixel_stride(),
                          .stride = stride_,
                          .weights = weights_.data<int8_t>(),
                          .channels = extent.channels,
                          .width = extent.width,
                          .requantization = sum_scaling().value_or(SumScaling{})};
    for (int64_t y = region.rows.begin; y < region.rows.end; ++y) {
      const Region row{region.image, {y, y + 1}, region.channels};
      const OutputBlock out = advanced(target, y - region.rows.begin);
      const OutputBlock written = sums_target(worker, row, out);
      call.rows = ring_.window(worker, region.image, y);
      call.out = written.data;
      call.out_pixel_stride = written.pixel_stride;
      run_(call);
      finish(worker, row, out);
    }
  }

 private:
  void (*run_)(const Depthwise3x3Call&);
  int64_t stride_;
  RowRing ring_;
  Bytes weights_;
};

}  // namespace

bool suits_depthwise_3x3(const Context& context, const LinearView& linear) {
  const WindowAxis& across = linear.window[1];
  return context.kernels.depthwise_3x3 != nullptr && linear.window[0].size == 3 && across.size == 3 &&
         across.stride <= 2 && across.dilation == 1 && linear.groups % Depthwise3x3Call::kChannelGranule == 0;
}

std::unique_ptr<Layer> make_depthwise_3x3_layer(StepBuilder& builder, const LinearView& linear,
                                                ChainPosition position) {
  return std::make_unique<Depthwise3x3Layer>(builder, linear, std::move(position));
}

}  // namespace edgewise::cpu_acc
