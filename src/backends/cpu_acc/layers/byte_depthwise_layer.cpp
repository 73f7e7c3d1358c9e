// 8-bit depthwise convolution where there is a dot product. For each output row, the window's rows are interleaved four
// at a time into rows of groups; see kernels/byte_depthwise.cpp. The input's zero point is folded into the bias.

#include <algorithm>
#include <cstring>

#include "backends/cpu_acc/layers/linear_layer.h"
#include "backends/cpu_acc/packing.h"
#include "backends/weight_cache.h"
#include "base/checked.h"

namespace edgewise::cpu_acc {
namespace {

constexpr int64_t kGroupRows = 4;

class ByteDepthwiseLayer final : public LinearLayer {
 public:
  ByteDepthwiseLayer(StepBuilder& builder, const LinearView& linear, ChainPosition position)
      : LinearLayer(builder, linear, std::move(position.upstream), Geometry::Images, linear.input.element,
                    DataType::Int32),
        kernels_(builder.kernels),
        shift_(move_between(linear.input.element, kernels_.gemm.of(DataType::Int8).a_type)),
        window_height_(linear.window[0].size),
        columns_(columns_under(linear.window[1], extent.width)),
        ring_(builder, input_, linear.window[0], {0, input_.extent.width}),
        call_{.pixel_stride = staggered(extent.channels * 4) / 4,
              .window_height = divide_up(window_height_, kGroupRows),
              .window_width = linear.window[1].size,
              .stride = linear.window[1].stride,
              .dilation = linear.window[1].dilation,
              .channels = extent.channels,
              .width = extent.width},
        weights_(pack(builder.context, linear)),
        group_rows_(builder.own_scratch(call_.window_height * columns_.size() * call_.pixel_stride * 4)),
        pointers_(builder.own_scratch(call_.window_height * int64_t{sizeof(void*)})) {
    kernel = "depthwise i8";
    widest_scaled_ = 1;
    call_.weights = weights_.data();
    cycles += static_cast<double>(linear.output.size() * 8) / kernels_.lanes;
    plan_sums(builder, linear, extent.width * extent.channels, weight_sums(), shift_);
  }

  void start(const Worker& worker) const override {
    Layer::start(worker);
    ring_.start(worker);
    const int64_t pixel_bytes = call_.pixel_stride * 4;
    const Range kept = kept_columns();
    for (int64_t i = 0; i < call_.window_height; ++i) {
      std::byte* row = worker.own(group_rows_) + i * columns_.size() * pixel_bytes;
      worker.own<std::byte*>(pointers_)[i] = row;
      std::memset(row, input_.zero_point + shift_, kept.begin * pixel_bytes);
      std::memset(row + kept.end * pixel_bytes, input_.zero_point + shift_, (columns_.size() - kept.end) * pixel_bytes);
    }
  }

  void compute(const Worker& worker, const Region& region, const OutputBlock& target) const override {
    DepthwiseCall call = call_;
    call.rows = worker.own<const std::byte*>(pointers_);
    const std::optional<SumScaling> scaling = sum_scaling();
    call.requantization = scaling ? &*scaling : nullptr;
    const Range kept = kept_columns();
    for (int64_t y = region.rows.begin; y < region.rows.end; ++y) {
      const std::byte* const* window = ring_.window(worker, region.image, y);
      for (int64_t i = 0; i < call.window_height; ++i) {
        kernels_.interleave({.rows = window + i * kGroupRows,
                             .row_count = std::min(kGroupRows, window_height_ - i * kGroupRows),
                             .flips = shift_ != 0,
                             .pixels = kept.size(),
                             .channels = extent.channels,
                             .out = worker.own<int32_t*>(pointers_)[i] + kept.begin * call.pixel_stride,
                             .out_pixel_stride = call.pixel_stride});
      }
      const Region row{region.image, {y, y + 1}, region.channels};
      const OutputBlock out = advanced(target, y - region.rows.begin);
      const OutputBlock sums = sums_target(worker, row, out);
      call.out = sums.data;
      call.out_pixel_stride = sums.pixel_stride;
      kernels_.byte_depthwise(call);
      finish(worker, row, out);
    }
  }

 private:
  /// The places in a row of groups that are not padding.
  Range kept_columns() const {
    return {std::min(-columns_.begin, columns_.size()),
            std::min(input_.extent.width - columns_.begin, columns_.size())};
  }
  int64_t group_taps() const { return call_.window_height * call_.window_width; }
  /// Of a channel's group of four weights, among the packed ones.
  int64_t offset_of(int64_t channel, int64_t group_tap) const {
    const int64_t lanes = kernels_.lanes;
    return ((channel / lanes * group_taps() + group_tap) * lanes + channel % lanes) * kGroupRows;
  }

  Bytes pack(const Context& context, const LinearView& linear) const {
    const ConstantPtr& constant = context.graph.tensors[linear.weights_id].constant;
    const std::string layout = layout_name("depthwise i8", kernels_, linear.weights, {});
    return context.weights.get(constant, layout, [&](const Bytes& values) {
      const size_t size = offset_of(round_up(extent.channels, kernels_.lanes), 0);
      const std::shared_ptr<std::byte> packed = context.weights.allocate(size);
      std::memset(packed.get(), 0, size);
      const auto flip = static_cast<std::byte>(move_between(linear.weights.element, DataType::Int8));
      const std::byte* next = values.data();
      for (int64_t channel = 0; channel < extent.channels; ++channel) {
        std::byte* first = packed.get() + offset_of(channel, 0);
        for (int64_t y = 0; y < window_height_; ++y) {
          for (int64_t x = 0; x < call_.window_width; ++x) {
            first[offset_of(0, y / kGroupRows * call_.window_width + x) + y % kGroupRows] = *next++ ^ flip;
          }
        }
      }
      return Bytes(packed, size);
    });
  }

  std::vector<int32_t> weight_sums() const {
    std::vector<int32_t> sums(extent.channels);
    for (int64_t channel = 0; channel < extent.channels; ++channel) {
      const int8_t* group = weights_.data<int8_t>() + offset_of(channel, 0);
      for (int64_t tap = 0; tap < group_taps(); ++tap, group += offset_of(0, 1)) {
        sums[channel] += group[0] + group[1] + group[2] + group[3];
      }
    }
    return sums;
  }

  const KernelTable& kernels_;
  int32_t shift_;  ///< From the input's type to the one that the dot product takes.
  int64_t window_height_;
  Range columns_;
  RowRing ring_;
  DepthwiseCall call_;
  Bytes weights_;
  Slot group_rows_;
  Slot pointers_;
};

}  // namespace

std::unique_ptr<Layer> make_byte_depthwise_layer(StepBuilder& builder, const LinearView& linear,
                                                 ChainPosition position) {
  return std::make_unique<ByteDepthwiseLayer>(builder, linear, std::move(position));
}

}  // namespace edgewise::cpu_acc
