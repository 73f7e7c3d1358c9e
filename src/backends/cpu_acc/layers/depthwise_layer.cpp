// The kernel sums in floats, whose rounding is far below a step of any quantised output. Where the sums must be exact
// and are too large for that, it runs twice: on the weights rounded to a coarse step, and on what is left of them.

#include <algorithm>
#include <cmath>

#include "backends/cpu_acc/layers/linear_layer.h"
#include "backends/cpu_acc/packing.h"
#include "backends/cpu_acc/weight_facts.h"
#include "backends/weight_cache.h"
#include "base/checked.h"
#include "base/float16.h"

namespace edgewise::cpu_acc {
namespace {

/// Floats hold every integer up to this.
constexpr double kExactInFloat = 0x1p24;
constexpr float kCoarseStep = 16;

enum class WeightPart : uint8_t { Whole, Coarse, Fine };

void keep_part(std::span<float> weights, WeightPart part) {
  if (part == WeightPart::Whole) return;
  for (float& weight : weights) {
    const float coarse = std::round(weight / kCoarseStep) * kCoarseStep;
    weight = part == WeightPart::Coarse ? coarse : weight - coarse;
  }
}

/// As floats, less their zero points: per vector of channels, per tap.
Bytes pack_taps(const Context& context, const LinearView& linear, WeightPart part) {
  const KernelTable& kernels = context.kernels;
  const ConstantPtr& constant = context.graph.tensors[linear.weights_id].constant;
  const std::string kind = fmt::format("depthwise {}", static_cast<int>(part));
  return context.weights.get(constant, layout_name(kind, kernels, linear.weights, {}), [&](const Bytes& values) {
    const Range taps{0, linear.taps()};
    const Packer packer(kernels, kernels.gemm.of(DataType::Float32), {&taps, 1});
    const size_t size = round_up(linear.groups, kernels.lanes) * packer.column_bytes();
    const std::shared_ptr<std::byte> packed = context.weights.allocate(size);
    const std::shared_ptr<std::byte> scratch = allocate(packer.scratch_bytes());
    for (int64_t channel = 0; channel < linear.groups; channel += kernels.lanes) {
      packer.pack_panel({.data = values.data(),
                         .type = linear.weights,
                         .column_stride = taps.end,
                         .depth_stride = 1,
                         .segments = {&taps, 1}},
                        {channel, std::min(channel + kernels.lanes, linear.groups)}, scratch.get(),
                        packed.get() + channel * packer.column_bytes());
    }
    keep_part({reinterpret_cast<float*>(packed.get()), size / sizeof(float)}, part);
    return Bytes(packed, size);
  });
}

/// `taps` float values for each channel, as float16: per vector of channels, per tap.
Bytes as_halves(const KernelTable& kernels, const float* values, int64_t channels, int64_t taps) {
  const int64_t lanes = 2 * int64_t{kernels.lanes};
  std::vector<Float16> halves(round_up(channels, lanes) * taps);
  for (int64_t i = 0; i < channels * taps; ++i) {
    const int64_t channel = i / taps;
    halves[(channel / lanes * taps + i % taps) * lanes + channel % lanes] = Float16(values[i]);
  }
  return Bytes::copy_of(halves.data(), halves.size() * sizeof(Float16));
}

Bytes pack_half_taps(const Context& context, const LinearView& linear) {
  return context.weights.get(context.graph.tensors[linear.weights_id].constant,
                             layout_name("depthwise f16", context.kernels, linear.weights, {}),
                             [&](const Bytes& values) {
                               return as_halves(context.kernels, values.data<float>(), linear.groups, linear.taps());
                             });
}

class DepthwiseLayer final : public LinearLayer {
 public:
  /// `sums` is float32, float16, or int32 for the sum of two passes.
  DepthwiseLayer(StepBuilder& builder, const LinearView& linear, ChainPosition position, DataType sums)
      : LinearLayer(builder, linear, std::move(position.upstream), Geometry::Images,
                    sums == DataType::Float16 ? sums : DataType::Float32, sums),
        per_lane_(4 / bytes_of(sums)),
        run_(sums == DataType::Float16 ? builder.kernels.half_depthwise : builder.kernels.depthwise),
        ring_(builder, input_, linear.window[0], columns_under(linear.window[1], extent.width)),
        weights_(
            sums == DataType::Float16
                ? pack_half_taps(builder.context, linear)
                : pack_taps(builder.context, linear, sums == DataType::Int32 ? WeightPart::Coarse : WeightPart::Whole)),
        call_{.pixel_stride = ring_.pixel_stride() / per_lane_,
              .window_height = linear.window[0].size,
              .window_width = linear.window[1].size,
              .stride = linear.window[1].stride,
              .dilation = linear.window[1].dilation,
              .weights = weights_.data(),
              .channels = extent.channels / per_lane_,
              .width = extent.width} {
    kernel = "depthwise";
    if (sums == DataType::Int32) {
      kernel += " twice";
      fine_ = {pack_taps(builder.context, linear, WeightPart::Fine),
               builder.own_scratch(extent.width * extent.channels * 4), builder.kernels.add_as_integers};
    }
    plan_sums(builder, linear, extent.width * extent.channels);
    call_.finish = sum_finish(0);
    if (sums == DataType::Float16) {
      kernel += " f16";
      half_bias_ = as_halves(builder.kernels, float_bias(), extent.channels, 1);
      call_.finish.bias = half_bias_.data<float>();
    }
  }

  void start(const Worker& worker) const override {
    Layer::start(worker);
    ring_.start(worker);
  }

  void compute(const Worker& worker, const Region& region, const OutputBlock& target) const override {
    DepthwiseCall call = call_;
    for (int64_t y = region.rows.begin; y < region.rows.end; ++y) {
      const Region row{region.image, {y, y + 1}, region.channels};
      const OutputBlock out = advanced(target, y - region.rows.begin);
      const OutputBlock sums = sums_target(worker, row, out);
      call.rows = ring_.window(worker, region.image, y);
      call.out = sums.data;
      call.out_pixel_stride = sums.pixel_stride / per_lane_;
      run_(call);
      if (fine_) add_second_pass(worker, *fine_, call);
      finish(worker, row, out);
    }
  }

 private:
  struct SecondPass {
    Bytes weights;
    Slot sums;
    ElementKernel add;
  };

  /// Leaves int32 sums in place of the first pass's floats.
  void add_second_pass(const Worker& worker, const SecondPass& pass, const DepthwiseCall& first) const {
    DepthwiseCall second = first;
    second.weights = pass.weights.data<float>();
    second.out = worker.own<float>(pass.sums);
    run_(second);
    pass.add({.x = {first.out}, .y = {second.out}, .out = {first.out}, .columns = extent.width * extent.channels}, {});
  }

  int64_t per_lane_;  ///< The channels in each of the kernel's 32-bit elements.
  void (*run_)(const DepthwiseCall&);
  RowRing ring_;
  Bytes weights_;
  DepthwiseCall call_;
  Bytes half_bias_;
  std::optional<SecondPass> fine_;
};

}  // namespace

int depthwise_passes(const Context& context, const LinearView& linear) {
  if (linear.has_float_weights() || !(context.exact || linear.output.element == DataType::Int32)) return 1;
  const IntegerRange steps = linear.input_steps();
  const WeightBounds bounds =
      weight_bounds(context, linear.weights_id, steps.min, steps.max, {kExactInFloat, INT32_MAX});
  if (bounds.sum <= kExactInFloat) return 1;
  // Coarse sums are multiples of the step, so floats hold them that many times further.
  const double fine = kCoarseStep / 2;
  const double coarse = (bounds.weight + fine) / kCoarseStep;
  const double inputs = static_cast<double>(linear.taps()) * std::max(-steps.min, steps.max);
  return inputs * std::max(fine, coarse) <= kExactInFloat ? 2 : 0;
}

std::unique_ptr<Layer> make_depthwise_layer(StepBuilder& builder, const LinearView& linear, ChainPosition position) {
  const bool on_bytes = !linear.is_dynamic() && can_multiply_bytes(linear) && byte_zero_point(linear.weights) == 0;
  if (on_bytes && suits_depthwise_3x3(builder.context, linear)) {
    return make_depthwise_3x3_layer(builder, linear, std::move(position));
  }
  if (on_bytes && builder.kernels.byte_depthwise != nullptr) {
    return make_byte_depthwise_layer(builder, linear, std::move(position));
  }
  DataType sums = depthwise_passes(builder.context, linear) == 2 ? DataType::Int32 : DataType::Float32;
  if (writes_halves(builder.context, linear)) sums = DataType::Float16;
  return std::make_unique<DepthwiseLayer>(builder, linear, std::move(position), sums);
}

}  // namespace edgewise::cpu_acc
