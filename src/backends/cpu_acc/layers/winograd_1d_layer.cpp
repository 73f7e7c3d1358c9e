// Float convolution along a sequence by Winograd's method, which about halves the multiplications.
//
// A long filter is cut into pieces of four taps. That is also the step from tile to tile, so each piece meets the
// transformed inputs of a later tile, and the pieces are the segments of one matrix product per position. With a
// dilation of d, every d-th row belongs to one of d interleaved sequences, and a group of 4 * d rows holds d tiles.
//
// Only the plain weights are kept, and each run transforms them. They also serve for the rows after the last whole
// group, and for a band whose results cannot be trusted; see winograd_layer.cpp.

#include <algorithm>

#include "backends/cpu_acc/layers/linear_layer.h"
#include "backends/cpu_acc/packing.h"
#include "backends/cpu_acc/weight_facts.h"
#include "base/checked.h"

namespace edgewise::cpu_acc {
namespace {

constexpr int64_t kTileRows = Winograd1dKernel::kTile;
constexpr int64_t kMostTransformedBytes = 8 << 20;
constexpr int64_t kBandTiles = 60;  ///< Whole matrix tiles of any usual height.

/// Null unless the pieces lack one tap at most. An input that only that tap meets is multiplied by an exact zero.
const Winograd1dKernel* kernel_for(const KernelTable& kernels, int64_t taps) {
  if (taps >= 3 && taps <= 5) return &kernels.winograd_1d[taps - 3];
  return taps > 5 && round_up(taps, kTileRows) - taps <= 1 ? &kernels.winograd_1d[1] : nullptr;
}

int64_t pieces_of(const LinearView& linear, const Winograd1dKernel& winograd) {
  return divide_up(linear.taps(), winograd.taps);
}

/// In cycles, measured on Zen 5.
double estimate_1d(const LinearView& linear, const KernelTable& kernels, const Winograd1dKernel& winograd) {
  const auto vectors = static_cast<double>(divide_up(linear.outputs(), kernels.lanes));
  const auto tiles = static_cast<double>(ImageShape::of_pixels(linear.output.shape).height) / kTileRows;
  const int64_t depth = pieces_of(linear, winograd) * linear.depth();
  const double products = vectors * (kernels.gemm.of(DataType::Float32).cycles(depth) + 2);
  const double transforms = 3 * (static_cast<double>(divide_up(linear.depth(), kernels.lanes)) + vectors);
  const double weights = 8 * vectors * static_cast<double>(depth);
  return winograd.positions() * (tiles * (products + transforms) + weights);
}

class Winograd1dLayer final : public LinearLayer {
 public:
  Winograd1dLayer(StepBuilder& builder, const LinearView& linear, const Winograd1dKernel& winograd)
      : LinearLayer(builder, linear, nullptr, Geometry::Sequences, DataType::Float32, DataType::Float32),
        winograd_(winograd),
        axis_(linear.window[0]),
        depth_(linear.depth()),
        pieces_(pieces_of(linear, winograd)),
        group_rows_(kTileRows * axis_.dilation),
        band_groups_(divide_up(kBandTiles, axis_.dilation)),
        band_(builder, input_, {0, 1}, band_groups_ * group_rows_ + reach()),
        taps_(builder.context, linear.weights_id, builder.kernels.gemm.of(DataType::Float32), tap_segments(), depth_),
        value_stride_(position_stride((band_groups_ + pieces_ - 1) * axis_.dilation * depth_ * 4) / 4),
        product_stride_(position_stride(band_groups_ * axis_.dilation * taps_.gemm().widest_panel() * 4) / 4),
        values_(builder.own_scratch(winograd.positions() * value_stride_ * 4)),
        products_(builder.own_scratch(winograd.positions() * product_stride_ * 4)),
        weights_(builder.shared_scratch(taps_.panels().padded(extent.channels) * column_floats() * 4)),
        weight_tasks_(
            builder.task_count(static_cast<double>(linear.weights.size()), taps_.panels().count() * pieces_)) {
    kernel = "winograd 1-D f32";
    cycles = estimate_1d(linear, builder.kernels, winograd);
    row_granule = group_rows_;
    for (int64_t piece = 0; piece < pieces_; ++piece) piece_offsets_.push_back(piece * axis_.dilation * depth_ * 4);
    plan_sums(builder, linear, 0);
  }

  /// Transforms the weights: per panel, per position, per piece.
  void prepare(const Worker& caller) const override {
    LinearLayer::prepare(caller);
    const Panels& panels = taps_.panels();
    caller.in_parallel(weight_tasks_, [&](const Worker& worker, int64_t task) {
      const Range mine = part_of(panels.count() * pieces_, weight_tasks_, task);
      for (int64_t index = mine.begin; index < mine.end; ++index) {
        const Range panel = panels.at(panels.start(index / pieces_));
        const int64_t piece = index % pieces_;
        const int64_t matrix = depth_ * panels.padded(panel.size());
        const auto* taps = reinterpret_cast<const float*>(taps_.panel(panel.begin));
        winograd_.transform_weights({.x = {taps + piece * winograd_.taps * matrix, matrix},
                                     .out = {transformed(worker, panel) + piece * matrix, pieces_ * matrix},
                                     .length = matrix,
                                     .lacks_last_tap = (piece + 1) * winograd_.taps > axis_.size});
      }
    });
  }

  void compute(const Worker& worker, const Region& region, const OutputBlock& target) const override {
    const int64_t bands = divide_up(region.rows.size(), band_groups_ * group_rows_);
    for (int64_t index = 0; index < bands; ++index) {
      const Range part = part_of(region.rows.size(), bands, index, group_rows_);
      const Region band{region.image, {region.rows.begin + part.begin, region.rows.begin + part.end}, region.channels};
      const int64_t top = axis_.source(band.rows.begin, 0);
      const std::byte* inputs = band_.load(worker, region.image, {top, top + part.size() + reach()});
      const OutputBlock out = advanced(target, part.begin);
      const int64_t groups = part.size() / group_rows_;
      const int64_t done =
          sum_groups(worker, reinterpret_cast<const float*>(inputs), groups, out) ? groups * group_rows_ : 0;
      taps_.multiply({.a = inputs + done * band_.row_stride(),
                      .rows = part.size() - done,
                      .row_stride = band_.row_stride(),
                      .c = advanced(out, done).data,
                      .c_stride = out.row_stride,
                      .finish = sum_finish(0)},
                     region.channels);
      finish(worker, band, out);
    }
  }

 private:
  /// The input rows that a band needs beyond its own number.
  int64_t reach() const { return (pieces_ * winograd_.taps - 1) * axis_.dilation; }
  int64_t column_floats() const { return winograd_.positions() * pieces_ * depth_; }
  float* transformed(const Worker& worker, Range panel) const {
    return worker.shared<float>(weights_) + panel.begin * column_floats();
  }

  std::vector<PackedWeights::Segment> tap_segments() const {
    std::vector<PackedWeights::Segment> segments;
    for (int64_t tap = 0; tap < axis_.size; ++tap)
      segments.push_back({tap * depth_, tap * axis_.dilation * depth_ * 4});
    return segments;
  }

  /// Returns false if the sums cannot be trusted.
  bool sum_groups(const Worker& worker, const float* inputs, int64_t groups, const OutputBlock& out) const {
    if (groups == 0) return true;
    const int64_t line = axis_.dilation * depth_;
    winograd_.transform_input({.x = {inputs, line, kTileRows * line},
                               .out = {worker.own<float>(values_), value_stride_, line},
                               .length = line,
                               .tiles = groups + pieces_ - 1});
    bool is_sound = true;
    for (Range panel; panel.end < extent.channels && is_sound;) {
      panel = taps_.panels().at(panel.end);
      const int64_t width = taps_.panels().padded(panel.size());
      multiply_panel(worker, groups * axis_.dilation, panel);
      for (int64_t phase = 0; phase < axis_.dilation; ++phase) {
        auto* first = reinterpret_cast<float*>(advanced(out, phase, panel.begin).data);
        is_sound &= winograd_.transform_output(
            {.x = {worker.own<float>(products_) + phase * width, product_stride_, axis_.dilation * width},
             .out = {first, axis_.dilation * out.row_stride, group_rows_ * out.row_stride},
             .length = panel.size(),
             .tiles = groups,
             .clamp = sum_finish(0).clamp});
      }
    }
    return is_sound;
  }

  void multiply_panel(const Worker& worker, int64_t tiles, Range panel) const {
    const int64_t width = taps_.panels().padded(panel.size());
    GemmCall call{.rows = tiles,
                  .row_stride = depth_ * 4,
                  .segments = piece_offsets_,
                  .groups = depth_,
                  .panels = taps_.gemm().panels(panel.size()),
                  .columns = {0, panel.size()},
                  .c_stride = width};
    for (int position = 0; position < winograd_.positions(); ++position) {
      call.a = worker.own(values_) + position * value_stride_ * 4;
      call.b = reinterpret_cast<const std::byte*>(transformed(worker, panel) + position * pieces_ * depth_ * width);
      call.c = worker.own(products_) + position * product_stride_ * 4;
      call.finish.bias = position == Winograd1dKernel::kBiasPosition ? sum_finish(panel.begin).bias : nullptr;
      taps_.gemm().run(call);
    }
  }

  const Winograd1dKernel& winograd_;
  WindowAxis axis_;
  int64_t depth_;
  int64_t pieces_;
  int64_t group_rows_;
  int64_t band_groups_;
  PaddedBand band_;
  PackedWeights taps_;
  std::vector<int64_t> piece_offsets_;  ///< In bytes, among the transformed inputs.
  int64_t value_stride_;                ///< From position to position, in floats.
  int64_t product_stride_;
  Slot values_;
  Slot products_;
  Slot weights_;
  int64_t weight_tasks_;
};

}  // namespace

std::unique_ptr<Layer> make_winograd_1d_layer(StepBuilder& builder, const LinearView& linear, Geometry geometry) {
  const Context& context = builder.context;
  const WindowAxis& axis = linear.window[0];
  const Winograd1dKernel* winograd = kernel_for(context.kernels, axis.size);
  if (geometry != Geometry::Sequences || winograd == nullptr || !linear.has_float_weights() || linear.groups != 1 ||
      axis.stride != 1 || context.exact || direct_gemm(context, linear).a_type != DataType::Float32) {
    return nullptr;
  }
  const int64_t rows = ImageShape::of(linear.output.shape, geometry).height;
  const int64_t bytes = linear.outputs() * winograd->positions() * pieces_of(linear, *winograd) * linear.depth() * 4;
  const int64_t pixels = ImageShape::of_pixels(linear.output.shape).height;
  const auto vectors = static_cast<double>(pixels * divide_up(linear.outputs(), context.kernels.lanes));
  const double direct = vectors * (context.kernels.gemm.of(DataType::Float32).cycles(axis.size * linear.depth()) + 2);
  const bool pays = bytes <= kMostTransformedBytes && rows >= 4 * kTileRows * axis.dilation &&
                    linear.outputs() >= context.kernels.lanes &&
                    estimate_1d(linear, context.kernels, *winograd) < 0.85 * direct;
  if (!pays || has_filter_of_one_sign(context, linear.weights_id)) return nullptr;
  return std::make_unique<Winograd1dLayer>(builder, linear, *winograd);
}

}  // namespace edgewise::cpu_acc
