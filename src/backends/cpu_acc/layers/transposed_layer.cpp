// Transposed convolution. Outputs with the same remainder by the stride meet the same taps, so each such phase is a
// small ordinary convolution, and every output is written once.

#include "backends/cpu_acc/layers/linear_layer.h"
#include "backends/cpu_acc/packing.h"
#include "base/checked.h"

namespace edgewise::cpu_acc {
namespace {

constexpr int64_t kColumnBandInputs = 120;

/// An output position, as the last input that reaches it and its distance from that input's first tap.
struct Source {
  int64_t input;
  int64_t phase;

  Source(const WindowAxis& axis, int64_t output) {
    const int64_t position = output + axis.pad_before;
    phase = (position % axis.stride + axis.stride) % axis.stride;
    input = (position - phase) / axis.stride;
  }
};

/// How many inputs before that last one can reach the same output.
int64_t reach(const WindowAxis& axis) { return (axis.extent() - 1) / axis.stride; }

class TransposedLayer final : public LinearLayer {
 public:
  TransposedLayer(StepBuilder& builder, const LinearView& linear, Geometry geometry)
      : LinearLayer(builder, linear, nullptr, geometry,
                    linear.has_float_weights() ? DataType::Float32 : DataType::Int16,
                    linear.has_float_weights() ? DataType::Float32 : DataType::Int32),
        down_(linear.window[0]),
        across_(linear.window[1]),
        groups_(linear.groups),
        band_rows_(extent.width > 1 ? 1 : std::min(kColumnBandInputs * down_.stride, extent.height)),
        band_(builder, input_, {Source(across_, 0).input - reach(across_), Source(across_, extent.width - 1).input + 1},
              reach(down_) + 1 + divide_up(band_rows_ - 1, down_.stride)) {
    for (int64_t y = 0; y < down_.stride; ++y) {
      for (int64_t x = 0; x < across_.stride; ++x) phases_.push_back(pack_phase(builder, linear, y, x));
    }
    kernel = fmt::format("transposed {}", phases_.front().gemm().name);
    if (extent.width == 1) row_granule = std::min(down_.stride * phases_.front().gemm().mr, extent.height);
    plan_sums(builder, linear, band_rows_ * extent.width * extent.channels);
  }

  void compute(const Worker& worker, const Region& region, const OutputBlock& target) const override {
    if (extent.width == 1) return compute_column(worker, region, target);
    const std::byte* inputs = nullptr;
    for (int64_t y = region.rows.begin; y < region.rows.end; ++y) {
      const Source source(down_, y);
      if (inputs == nullptr || source.phase == 0) {
        inputs = band_.load(worker, region.image, {source.input - reach(down_), source.input + 1});
      }
      const Region row{region.image, {y, y + 1}, region.channels};
      const OutputBlock out = advanced(target, y - region.rows.begin);
      sum_row(inputs, source.phase, sums_target(worker, row, out));
      finish(worker, row, out);
    }
  }

 private:
  PackedWeights pack_phase(StepBuilder& builder, const LinearView& linear, int64_t phase_y, int64_t phase_x) const {
    const int64_t depth = linear.weights.shape.back();
    std::vector<PackedWeights::Segment> segments;
    for (int64_t tap = 0; tap < linear.taps(); ++tap) {
      const int64_t y = tap / across_.size * down_.dilation;
      const int64_t x = tap % across_.size * across_.dilation;
      if (y % down_.stride != phase_y || x % across_.stride != phase_x) continue;
      segments.push_back({tap * depth, (reach(down_) - y / down_.stride) * band_.row_stride() +
                                           (reach(across_) - x / across_.stride) * band_.pixel_stride()});
    }
    const GemmKernel& gemm =
        choose_gemm(builder.kernels, builder.graph.tensors[linear.weights_id], input_.extent.pixels());
    return {builder.context, linear.weights_id, gemm, segments, depth, groups_};
  }

  /// Every output of one phase, from `call`'s first.
  void sum_phase(int64_t phase_y, int64_t phase_x, GemmCall call) const {
    const int64_t group_outputs = extent.channels / groups_;
    for (int64_t group = 0; group < groups_; ++group) {
      call.finish = sum_finish(group * group_outputs);
      phases_[phase_y * across_.stride + phase_x].multiply(call, {0, group_outputs}, group);
      call.a += band_.pixel_stride() / groups_;
      call.c += group_outputs * 4;
    }
  }

  void sum_row(const std::byte* inputs, int64_t phase_y, const OutputBlock& sums) const {
    for (int64_t x = 0; x < across_.stride && x < extent.width; ++x) {
      const Source source(across_, x);
      sum_phase(phase_y, source.phase,
                {.a = inputs + (source.input - Source(across_, 0).input) * band_.pixel_stride(),
                 .rows = divide_up(extent.width - x, across_.stride),
                 .row_stride = band_.pixel_stride(),
                 .c = sums.data + x * sums.pixel_stride * 4,
                 .c_stride = across_.stride * sums.pixel_stride});
    }
  }

  /// Where a row is one pixel, as in a sequence, each product runs down a band of rows instead.
  void compute_column(const Worker& worker, const Region& region, const OutputBlock& target) const {
    for (Range rows{0, region.rows.begin}; rows.end < region.rows.end;) {
      rows = {rows.end, std::min(rows.end + band_rows_, region.rows.end)};
      const int64_t first_input = Source(down_, rows.begin).input;
      const std::byte* inputs =
          band_.load(worker, region.image, {first_input - reach(down_), Source(down_, rows.end - 1).input + 1});
      const Region band{region.image, rows, region.channels};
      const OutputBlock out = advanced(target, rows.begin - region.rows.begin);
      const OutputBlock sums = sums_target(worker, band, out);
      for (int64_t y = 0; y < down_.stride && y < rows.size(); ++y) {
        const Source source(down_, rows.begin + y);
        sum_phase(source.phase, Source(across_, 0).phase,
                  {.a = inputs + (source.input - first_input) * band_.row_stride(),
                   .rows = divide_up(rows.size() - y, down_.stride),
                   .row_stride = band_.row_stride(),
                   .c = sums.data + y * sums.row_stride * 4,
                   .c_stride = down_.stride * sums.row_stride});
      }
      finish(worker, band, out);
    }
  }

  WindowAxis down_;
  WindowAxis across_;
  int64_t groups_;
  int64_t band_rows_;  ///< Of the output.
  PaddedBand band_;
  std::vector<PackedWeights> phases_;
};

}  // namespace

std::unique_ptr<Layer> make_transposed_layer(StepBuilder& builder, const LinearView& linear, Geometry geometry) {
  return std::make_unique<TransposedLayer>(builder, linear, geometry);
}

}  // namespace edgewise::cpu_acc
