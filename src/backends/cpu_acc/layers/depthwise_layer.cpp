#include <cstring>

#include "backends/cpu_acc/layers/linear_layer.h"
#include "backends/cpu_acc/packing.h"
#include "backends/weight_cache.h"
#include "base/checked.h"

namespace edgewise::cpu_acc {
namespace {

/// As floats, less their zero points: per vector of channels, per tap.
Bytes pack_taps(const Context& context, const Linear& linear) {
  const KernelTable& kernels = context.kernels;
  const ConstantPtr& constant = context.graph.tensors[linear.node.inputs[1]].constant;
  return context.weights.get(constant, layout_name("depthwise", kernels, linear.weights, {}), [&](const Bytes& values) {
    const Range taps{0, linear.taps()};
    const Packer packer(kernels, kernels.float_gemm, {&taps, 1});
    const size_t size = round_up(linear.groups, kernels.lanes) * packer.column_bytes();
    const std::shared_ptr<std::byte> packed = context.weights.allocate(size);
    const std::shared_ptr<std::byte> scratch = allocate(packer.scratch_bytes());
    for (int64_t channel = 0; channel < linear.groups; channel += kernels.lanes) {
      packer.pack_panel({values.data(), linear.weights, taps.end, 1, {&taps, 1}},
                        {channel, std::min(channel + kernels.lanes, linear.groups)}, scratch.get(),
                        packed.get() + channel * packer.column_bytes());
    }
    return Bytes(packed, size);
  });
}

class DepthwiseLayer final : public LinearLayer {
 public:
  DepthwiseLayer(StepBuilder& builder, const Linear& linear, Placement placement)
      : LinearLayer(builder, linear, std::move(placement.upstream), false, DataType::Float32, DataType::Float32),
        run_(builder.kernels.depthwise),
        ring_(builder, input_, linear.window[0], columns_under(linear.window[1], extent.width)),
        zero_row_(builder.own_scratch(ring_.row_bytes())),
        weights_(pack_taps(builder.context, linear)),
        call_{.pixel_stride = ring_.pixel_stride(),
              .window_height = linear.window[0].size,
              .window_width = linear.window[1].size,
              .stride = linear.window[1].stride,
              .dilation = linear.window[1].dilation,
              .weights = weights_.data<float>(),
              .channels = extent.channels,
              .width = extent.width} {
    kernel = "depthwise";
    plan_sums(builder, linear, extent.width * extent.channels);
    call_.finish = sum_finish(0);
  }

  void start(const Worker& worker) const override {
    Layer::start(worker);
    ring_.start(worker);
    std::memset(worker.own(zero_row_), 0, ring_.row_bytes());
  }

  void compute(const Worker& worker, const Region& region, const Target& target) const override {
    DepthwiseCall call = call_;
    for (int64_t y = region.rows.begin; y < region.rows.end; ++y) {
      const Region row{region.image, {y, y + 1}, region.channels};
      const Target out = advanced(target, y - region.rows.begin);
      const Target sums = sums_target(worker, row, out);
      call.rows = ring_.window(worker, region.image, y, worker.own(zero_row_));
      call.out = reinterpret_cast<float*>(sums.data);
      call.out_pixel_stride = sums.pixel_stride;
      run_(call);
      finish(worker, row, out);
    }
  }

 private:
  void (*run_)(const DepthwiseCall&);
  RowRing ring_;
  Slot zero_row_;
  Bytes weights_;
  DepthwiseCall call_;
};

}  // namespace

std::unique_ptr<Layer> make_depthwise_layer(StepBuilder& builder, const Linear& linear, Placement placement) {
  return std::make_unique<DepthwiseLayer>(builder, linear, std::move(placement));
}

}  // namespace edgewise::cpu_acc
