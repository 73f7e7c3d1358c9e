// Convolution and dense layers as matrix products that read each window where it lies in a padded band of rows.

#include <algorithm>

#include "backends/cpu_acc/layers/linear_layer.h"
#include "backends/cpu_acc/packing.h"
#include "backends/cpu_acc/weight_facts.h"
#include "base/checked.h"
#include "base/os/cpu_features.h"

namespace edgewise::cpu_acc {
namespace {

// Measured on Zen 3, with 32 KiB of first-level cache and 512 KiB of second.
constexpr int64_t kNearBytes = 96 << 10;  ///< A band's inputs and sums, where the weights are at hand.
constexpr int64_t kFarBytes = 200 << 10;  ///< Weights that stay at hand.
constexpr int64_t kMostSumBytes = 96 << 10;
constexpr int64_t kChannelGranule = 64;

/// A band's inputs, where the weights are not at hand: each band reads them all again.
int64_t far_band_bytes() { return std::clamp(second_level_cache_bytes() * 25 / 64, kFarBytes, 2 * kFarBytes); }

class GemmLayer final : public LinearLayer {
 public:
  GemmLayer(StepBuilder& builder, const LinearView& linear, ChainPosition position, Geometry geometry,
            const GemmKernel& gemm)
      : LinearLayer(builder, linear, std::move(position.upstream), geometry, gemm.a_type,
                    linear.has_float_weights() ? DataType::Float32 : DataType::Int32),
        vertical_(linear.window[0]),
        groups_(linear.groups),
        band_rows_(choose_band_rows(linear)),
        band_(builder, input_, columns_under(linear.window[1], extent.width), input_rows({0, band_rows_}).size(),
              input_rows({0, extent.height}).begin >= 0 && input_rows({0, extent.height}).end <= input_.extent.height),
        weights_(pack(builder, linear, gemm)) {
    kernel = fmt::format("{} {}", linear.is_pointwise() ? "gemm" : "conv", weights_.gemm().name);
    pixel_stride_ = linear.window[1].stride * band_.pixel_stride();
    if (vertical_.stride * band_.row_stride() != extent.width * pixel_stride_) {
      for (int64_t i = 0; i < band_rows_ * extent.width; ++i) {
        offsets_.push_back(static_cast<int32_t>(i / extent.width * vertical_.stride * band_.row_stride() +
                                                i % extent.width * pixel_stride_));
      }
    }
    const int64_t band_pixels = band_rows_ * extent.width;
    chunk_ = groups_ > 1
                 ? extent.channels
                 : std::max(kChannelGranule, kMostSumBytes / 4 / band_pixels / kChannelGranule * kChannelGranule);
    plan_sums(builder, linear, band_pixels * std::min(extent.channels, chunk_ + kChannelGranule),
              is_8_bit(gemm.a_type) ? plan_bytes(builder, linear) : std::vector<int32_t>());
    if (gemm.requantizes && groups_ == 1 && !zero_term_) widest_scaled_ = 1;
    if (geometry != Geometry::Images) row_granule = std::min<int64_t>(weights_.gemm().mr, extent.height);
    if (groups_ == 1 && !upstream) {
      channel_split = ChannelSplit::of_bytes(weights_.panels(), linear.weights.size() * bytes_of(gemm.b_type),
                                             linear.input.size() * input_.working_size);
    }
  }

  void compute(const Worker& worker, const Region& region, const OutputBlock& target) const override {
    const int64_t bands = region.rows.size() <= band_rows_ ? 1 : divide_up(region.rows.size(), band_rows_);
    const int64_t granule = band_rows_ % row_granule == 0 ? row_granule : 1;
    for (int64_t band = 0; band < bands; ++band) {
      const Range part = part_of(region.rows.size(), bands, band, granule);
      const Range rows{region.rows.begin + part.begin, region.rows.begin + part.end};
      const std::byte* inputs = band_.load(worker, region.image, input_rows(rows));
      if (zero_term_) {
        GemmCall call = call_for(inputs, rows.size());
        call.c = worker.own(zero_term_->sums);
        call.c_stride = zero_term_->weights.panels().columns;
        zero_term_->weights.multiply(call, {0, call.c_stride});
      }
      for (Range channels{0, region.channels.begin}; channels.end < region.channels.end;) {
        // The last chunk takes what is left, so that no panel is cut.
        const bool last = region.channels.end - channels.end < chunk_ + kChannelGranule;
        channels = {channels.end, last ? region.channels.end : channels.end + chunk_};
        compute_block(worker, inputs, {region.image, rows, channels},
                      advanced(target, part.begin, channels.begin - region.channels.begin));
      }
    }
  }

 private:
  /// A product of bytes leaves in the weights' zero point. What that adds to a pixel's sums is the product of its
  /// window by weights that are all the zero point.
  struct ZeroTerm {
    PackedWeights weights;
    Slot sums;
    ElementKernel subtract;
  };

  /// Returns each channel's sum of weights, less their zero point.
  std::vector<int32_t> plan_bytes(StepBuilder& builder, const LinearView& linear) {
    std::vector<int32_t> sums = weights_.column_sums(groups_);
    const int8_t zero = byte_zero_point(linear.weights).value_or(0);
    if (zero == 0) return sums;
    kernel += " with offset";
    zero_term_.emplace(ZeroTerm{weights_.filled_with(builder.kernels, zero),
                                builder.own_scratch(band_rows_ * extent.width * builder.kernels.lanes * 4),
                                builder.kernels.index_binary(BinaryKind::Sub, DataType::Int32, true, false)});
    for (int32_t& sum : sums) sum -= zero * static_cast<int32_t>(linear.weights.size() / extent.channels);
    return sums;
  }

  /// The left-hand side, for these rows of a band.
  GemmCall call_for(const std::byte* inputs, int64_t rows) const {
    return {.a = inputs,
            .rows = rows * extent.width,
            .row_stride = pixel_stride_,
            .row_offsets = offsets_.empty() ? nullptr : offsets_.data()};
  }

  Range input_rows(Range rows) const {
    return {vertical_.source(rows.begin, 0), vertical_.source(rows.end - 1, vertical_.size - 1) + 1};
  }

  int64_t choose_band_rows(const LinearView& linear) const {
    constexpr int64_t kPixelGranule = 12;  // Whole tiles of any height.
    const int64_t input_bytes =
        input_.extent.channels * input_.working_size * linear.window[0].stride * linear.window[1].stride;
    const bool at_hand = linear.weights.size() * input_.working_size <= kFarBytes;
    const int64_t fitting = at_hand ? kNearBytes / (input_bytes + extent.channels * 4) : far_band_bytes() / input_bytes;
    const int64_t pixels = std::max(fitting / kPixelGranule, int64_t{2}) * kPixelGranule;
    return std::min(divide_up(pixels, extent.width), extent.height);
  }

  PackedWeights pack(StepBuilder& builder, const LinearView& linear, const GemmKernel& gemm) const {
    const WindowAxis& across = linear.window[1];
    const int64_t depth = linear.weights.shape.back();
    // A whole row of the window is one run of memory, unless there are gaps in it.
    const int64_t run = groups_ == 1 && across.dilation == 1 ? across.size : 1;
    std::vector<PackedWeights::Segment> segments;
    for (int64_t tap = 0; tap < linear.taps(); tap += run) {
      segments.push_back({tap * depth, tap / across.size * vertical_.dilation * band_.row_stride() +
                                           tap % across.size * across.dilation * band_.pixel_stride()});
    }
    return {builder.context, linear.weights_id, gemm, segments, run * depth, groups_};
  }

  void compute_block(const Worker& worker, const std::byte* inputs, const Region& block,
                     const OutputBlock& target) const {
    const std::optional<SumScaling> scaling = sum_scaling();
    const OutputBlock sums = sums_target(worker, block, target);
    const int64_t rows = sums.row_stride == extent.width * sums.pixel_stride ? block.rows.size() : 1;
    const int64_t group_outputs = weights_.panels().columns;
    for (int64_t row = 0; row < block.rows.size(); row += rows) {
      GemmCall call = call_for(inputs + row * vertical_.stride * band_.row_stride(), rows);
      call.requantization = scaling ? &*scaling : nullptr;
      call.stores_halves = element_size == 2 && weights_.gemm().a_type == DataType::Float16;
      call.c = sums.data + row * sums.row_stride * call.c_size();
      call.c_stride = sums.pixel_stride;
      for (int64_t group = 0; group < groups_; ++group) {
        call.finish = sum_finish(block.channels.begin + group * group_outputs);
        weights_.multiply(call, groups_ > 1 ? Range{0, group_outputs} : block.channels, group);
        call.a += groups_ > 1 ? band_.pixel_stride() / groups_ : 0;
        call.c = static_cast<std::byte*>(call.c) + group_outputs * 4;
      }
    }
    if (zero_term_) {
      zero_term_->subtract({.x = {sums.data, sums.pixel_stride},
                            .y = {worker.own(zero_term_->sums), zero_term_->weights.panels().columns},
                            .out = {sums.data, sums.pixel_stride},
                            .rows = block.rows.size() * extent.width,
                            .columns = block.channels.size()},
                           {});
    }
    finish(worker, block, target);
  }

  WindowAxis vertical_;
  int64_t groups_;
  int64_t band_rows_;
  PaddedBand band_;
  PackedWeights weights_;
  int64_t pixel_stride_;          ///< Bytes between the windows of neighbouring outputs.
  std::vector<int32_t> offsets_;  ///< Of each window in a band, unless they are evenly spaced.
  int64_t chunk_;                 ///< How many channels are summed before they are finished.
  std::optional<ZeroTerm> zero_term_;
};

}  // namespace

std::unique_ptr<Layer> make_gemm_layer(StepBuilder& builder, const LinearView& linear, ChainPosition position,
                                       Geometry geometry) {
  return std::make_unique<GemmLayer>(builder, linear, std::move(position), geometry,
                                     direct_gemm(builder.context, linear));
}

}  // namespace edgewise::cpu_acc
