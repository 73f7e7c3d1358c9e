// 3x3 convolution by Winograd's method: transform a band of input tiles, multiply each position's values by its own
// matrix of weights, and transform back. kernels/winograd.cpp has the arithmetic.
//
// Integers are exact. Floats are not: each output of a tile depends, through terms that should cancel, on all the
// tile's inputs. So exact mode and filters of one sign do without the method, and a band in which a result is NaN,
// infinite or huge is computed again as a plain convolution.

#include <algorithm>
#include <array>
#include <cmath>

#include "backends/cpu_acc/layers/linear_layer.h"
#include "backends/cpu_acc/packing.h"
#include "backends/cpu_acc/weight_facts.h"
#include "backends/weight_cache.h"
#include "base/checked.h"
#include "base/os/cpu_features.h"

namespace edgewise::cpu_acc {
namespace {

// Measured on Zen 3.
/// Transformed weights are four times the size of the taps. Beyond this, reading them from memory takes longer than
/// transforming the taps again in each run, which also spares the memory and the start-up time.
constexpr int64_t kMostStoredBytes = 3 << 20;
constexpr int64_t kBlockBytes = 192 << 10;  ///< The transformed inputs of one block of tiles.
constexpr int64_t kFewestBlockTiles = 18;
constexpr int64_t kMostTilesPerTransform = 64;

/// How much of the depth is transformed at a time, where weights are not stored: what takes about half the second-level
/// cache. Each chunk loads and stores the sums again.
int64_t chunk_groups_of(const GemmKernel& gemm) {
  constexpr int64_t kMostGroups = 128;
  const int64_t bytes = kMostGroups * 36 * gemm.panel_vectors * gemm.lanes * 4;
  return bytes <= std::max<int64_t>(second_level_cache_bytes(), 512 << 10) * 5 / 8 ? kMostGroups : kMostGroups / 2;
}

struct Plan {
  const WinogradKernel* kernel;
  bool stored;  ///< The weights are transformed once, not in each run.
};

const GemmKernel& gemm_of(const LinearView& linear, const KernelTable& kernels) {
  return kernels.gemm.of(linear.has_float_weights() ? DataType::Float32 : DataType::Int16);
}

/// In cycles, for one image, as a GemmLayer.
double estimate_direct(const Context& context, const LinearView& linear) {
  const ImageShape extent = ImageShape::of_images(linear.output.shape);
  const GemmKernel& gemm = direct_gemm(context, linear);
  const auto vectors =
      static_cast<double>(extent.height * extent.width * divide_up(extent.channels, context.kernels.lanes));
  return vectors * (3 * gemm.cycles(3 * linear.input.shape.back()) + 2);
}

double estimate(const LinearView& linear, const KernelTable& kernels, const Plan& plan) {
  const ImageShape extent = ImageShape::of_images(linear.output.shape);
  const GemmKernel& gemm = gemm_of(linear, kernels);
  const auto groups = static_cast<double>(gemm.groups_for(linear.input.shape.back()));
  const auto vectors = static_cast<double>(divide_up(extent.channels, kernels.lanes));
  const int tile = plan.kernel->tile;
  const auto tiles = static_cast<double>(divide_up(extent.height, tile) * divide_up(extent.width, tile));
  const double products = std::max(tiles, 4.0) * vectors * (groups / gemm.groups_per_cycle + 2);
  const double transforms = tiles * 2.5 * (std::ceil(groups / kernels.lanes) + vectors);
  const double weights = groups * vectors * (plan.stored ? 1 : 2 * std::ceil(tiles / kMostTilesPerTransform));
  return plan.kernel->positions() * (products + transforms + weights + 60 * vectors);
}

bool is_exact(const Context& context, const LinearView& linear, const WinogradKernel& kernel) {
  const IntegerRange steps = linear.input_steps();
  if (std::max(-steps.min, steps.max) > 255) return false;
  const WeightBounds limits{static_cast<double>(kernel.sum_limit), kernel.weight_limit};
  const WeightBounds bounds = weight_bounds(context, linear.weights_id, steps.min, steps.max, limits);
  return bounds.sum <= limits.sum && bounds.weight <= limits.weight;
}

std::optional<Plan> choose_plan(const Context& context, const LinearView& linear) {
  const auto fits = [](const WindowAxis& axis) { return axis.size == 3 && axis.stride == 1 && axis.dilation == 1; };
  if (linear.groups != 1 || !std::ranges::all_of(linear.window, fits)) return std::nullopt;
  if (linear.has_float_weights() && context.exact) return std::nullopt;
  std::optional<Plan> best;
  double best_cycles = 0.85 * estimate_direct(context, linear);
  const auto& kernels = linear.has_float_weights() ? context.kernels.float_winograd : context.kernels.integer_winograd;
  for (const WinogradKernel* kernel : {&kernels[1], &kernels[0]}) {
    const int64_t bytes = linear.weights.size() / 9 * kernel->positions() * (linear.has_float_weights() ? 4 : 2);
    const Plan plan{kernel, bytes <= kMostStoredBytes};
    const double cycles = estimate(linear, context.kernels, plan);
    if (cycles >= best_cycles || !(linear.has_float_weights() || is_exact(context, linear, *kernel))) continue;
    best = plan;
    best_cycles = cycles;
  }
  // A sum of terms of one sign must keep that sign, for the root or the logarithm that may follow.
  if (best && linear.has_float_weights() && has_filter_of_one_sign(context, linear.weights_id)) return std::nullopt;
  return best;
}

class WinogradLayer final : public LinearLayer {
 public:
  WinogradLayer(StepBuilder& builder, const LinearView& linear, Plan plan)
      : LinearLayer(builder, linear, nullptr, Geometry::Images,
                    linear.has_float_weights() ? DataType::Float32 : DataType::Int16,
                    linear.has_float_weights() ? DataType::Float32 : DataType::Int32),
        winograd_(*plan.kernel),
        gemm_(gemm_of(linear, builder.kernels)),
        panels_(gemm_.panels(extent.channels)),
        stored_(plan.stored),
        top_(linear.window[0].pad_before),
        tiles_across_(divide_up(extent.width, winograd_.tile)),
        groups_(divide_up(input_.extent.channels, gemm_.group_size())),
        chunk_groups_(stored_ ? groups_ : chunk_groups_of(gemm_)),
        tile_bytes_(round_up(chunk_groups_, builder.kernels.lanes) * 4),
        block_tiles_(stored_ ? std::max(kFewestBlockTiles, kBlockBytes / winograd_.positions() / tile_bytes_)
                             : kMostTilesPerTransform),
        band_rows_(
            std::min(std::max<int64_t>(block_tiles_ / tiles_across_, 1), divide_up(extent.height, winograd_.tile)) *
            winograd_.tile),
        band_(builder, input_,
              {-linear.window[1].pad_before, tiles_across_ * winograd_.tile + 2 - linear.window[1].pad_before},
              band_rows_ + 2),
        weights_(pack(builder.context, linear)) {
    kernel = fmt::format("winograd{} {}", winograd_.tile, gemm_.name);
    cycles = estimate(linear, builder.kernels, plan) * static_cast<double>(extent.images);
    row_granule = winograd_.tile;
    const int64_t tiles = extent.images * divide_up(extent.height, winograd_.tile) * tiles_across_;
    const int64_t vectors = winograd_.positions() * divide_up(groups_, panels_.lanes);
    channel_split = {panels_, static_cast<double>(vectors * panels_.padded(extent.channels) * (stored_ ? 2 : 4)),
                     static_cast<double>(vectors * tiles * 4)};

    block_tiles_ = std::min(block_tiles_, band_rows_ / winograd_.tile * tiles_across_);
    const int64_t widest = (panels_.vectors_each + 1) * panels_.lanes;
    last_band_ = builder.own_scratch(sizeof(LastBand));
    values_ = builder.own_scratch(divide_up(groups_, chunk_groups_) * winograd_.positions() *
                                  position_stride(block_tiles_ * tile_bytes_));
    products_ = builder.own_scratch(winograd_.positions() * position_stride(block_tiles_ * widest * 4));
    if (!stored_)
      fresh_weights_ = builder.own_scratch(winograd_.positions() * position_stride(chunk_groups_ * widest * 4));
    plan_sums(builder, linear, band_rows_ * extent.width * extent.channels);
  }

  void start(const Worker& worker) const override {
    Layer::start(worker);
    *worker.own<LastBand>(last_band_) = {};
  }

  void compute(const Worker& worker, const Region& region, const OutputBlock& target) const override {
    LastBand& last = *worker.own<LastBand>(last_band_);
    const int64_t bands = divide_up(region.rows.size(), band_rows_);
    for (int64_t band = 0; band < bands; ++band) {
      const Range part = part_of(region.rows.size(), bands, band, winograd_.tile);
      const Region rows{region.image, {region.rows.begin + part.begin, region.rows.begin + part.end}, region.channels};
      const int64_t tile_rows = divide_up(part.size(), winograd_.tile);
      const int64_t top = rows.rows.begin - top_;
      const int64_t blocks = divide_up(tile_rows * tiles_across_, block_tiles_);
      const bool is_at_hand =
          blocks == 1 && last.image == region.image && last.top == top && last.tile_rows == tile_rows;
      if (!is_at_hand) {
        last = {region.image, top, tile_rows,
                band_.load(worker, region.image, {top, top + tile_rows * winograd_.tile + 2})};
      }
      const OutputBlock out = advanced(target, part.begin);
      const OutputBlock sums = sums_target(worker, rows, out);
      bool is_sound = true;
      for (int64_t block = 0; block < blocks && is_sound; ++block) {
        const Range tiles = part_of(tile_rows * tiles_across_, blocks, block);
        if (!is_at_hand) transform_inputs(worker, last.inputs, tiles);
        is_sound = sum_block(worker, tiles, rows, sums);
      }
      if (!is_sound) sum_directly(last.inputs, rows, sums);
      finish(worker, rows, out);
    }
  }

 private:
  /// What a thread staged and transformed last. Its next task is often other channels of the same rows.
  struct LastBand {
    int64_t image = -1;
    int64_t top = 0;
    int64_t tile_rows = 0;
    const std::byte* inputs = nullptr;
  };

  /// Per panel, each position's matrix, if those are stored. Then, unless they are stored and exact, the taps: per
  /// panel, each chunk of the depth with its nine.
  Bytes pack(const Context& context, const LinearView& linear) const {
    const int64_t depth = input_.extent.channels;
    const int64_t chunk = chunk_groups_ * gemm_.group_size();
    std::vector<Range> pieces;
    for (int64_t first = 0; first < depth; first += chunk) {
      for (int64_t tap = 0; tap < 9; ++tap)
        pieces.push_back({tap * depth + first, tap * depth + std::min(first + chunk, depth)});
    }
    const std::string kind = stored_ ? fmt::format("winograd{}", winograd_.tile) : "winograd taps";
    const ConstantPtr& constant = context.graph.tensors[linear.weights_id].constant;
    const std::string layout = layout_name(kind, context.kernels, linear.weights, pieces);
    const bool keeps_taps = !stored_ || linear.has_float_weights();
    return context.weights.get(constant, layout, [&](const Bytes& values) {
      const Packer packer(context.kernels, gemm_, pieces);
      const size_t size = taps_offset() + (keeps_taps ? panels_.padded(panels_.columns) * tap_column_bytes() : 0);
      const std::shared_ptr<std::byte> packed = context.weights.allocate(size);
      const std::shared_ptr<std::byte> scratch = allocate(packer.scratch_bytes());
      const std::shared_ptr<std::byte> passing_taps = allocate(packer.scratch_bytes());
      for (Range panel; panel.end < panels_.columns;) {
        panel = panels_.at(panel.end);
        std::byte* taps =
            keeps_taps ? packed.get() + taps_offset() + panel.begin * tap_column_bytes() : passing_taps.get();
        packer.pack_panel({.data = values.data(),
                           .type = linear.weights,
                           .column_stride = 9 * depth,
                           .depth_stride = 1,
                           .segments = pieces},
                          panel, scratch.get(), taps);
        const int64_t matrix = groups_ * panels_.padded(panel.size()) * 4;
        if (stored_)
          winograd_.transform_weights(taps, matrix, packed.get() + panel.begin * column_bytes(), matrix, matrix);
      }
      return Bytes(packed, size);
    });
  }

  int64_t tap_column_bytes() const { return 9 * groups_ * 4; }
  /// Of the weights that Winograd's method reads.
  int64_t column_bytes() const { return stored_ ? winograd_.positions() * groups_ * 4 : tap_column_bytes(); }
  int64_t taps_offset() const { return stored_ ? panels_.padded(panels_.columns) * column_bytes() : 0; }

  /// Calls `visit(tile row, tile column, tiles before, count)` for each run of side-by-side tiles.
  template <typename Visitor>
  void for_each_tile_run(Range tiles, Visitor visit) const {
    for (int64_t tile = tiles.begin, count = 0; tile < tiles.end; tile += count) {
      count = std::min(tiles.end - tile, tiles_across_ - tile % tiles_across_);
      visit(tile / tiles_across_ * winograd_.tile, tile % tiles_across_ * winograd_.tile, tile - tiles.begin, count);
    }
  }

  /// Into the order in which they are multiplied: per chunk, per position, per tile.
  void transform_inputs(const Worker& worker, const std::byte* inputs, Range tiles) const {
    const int64_t size = input_.working_size;
    const int64_t stride = position_stride(tiles.size() * tile_bytes_);
    std::byte* values = worker.own(values_);
    for (int64_t group = 0; group < groups_; group += chunk_groups_, values += winograd_.positions() * stride) {
      for_each_tile_run(tiles, [&](int64_t y, int64_t x, int64_t before, int64_t count) {
        const std::byte* corner = inputs + y * band_.row_stride() + x * band_.pixel_stride() + group * 4;
        winograd_.transform_input({.pixels = const_cast<std::byte*>(corner),
                                   .row_stride = band_.row_stride() / size,
                                   .pixel_stride = input_.extent.channels,
                                   .channels = std::min(chunk_groups_, groups_ - group) * gemm_.group_size(),
                                   .tiles = count,
                                   .values = values + before * tile_bytes_,
                                   .position_stride = stride / size,
                                   .tile_stride = tile_bytes_ / size});
      });
    }
  }

  /// Returns false if the sums cannot be trusted.
  bool sum_block(const Worker& worker, Range tiles, const Region& rows, const OutputBlock& sums) const {
    bool is_sound = true;
    for (Range panel{0, rows.channels.begin}; panel.end < rows.channels.end;) {
      panel = panels_.at(panel.end);
      const int64_t width = panels_.padded(panel.size());
      multiply_panel(worker, tiles.size(), panel.begin, width);
      for_each_tile_run(tiles, [&](int64_t y, int64_t x, int64_t before, int64_t count) {
        const int64_t corner = y * sums.row_stride + x * sums.pixel_stride + panel.begin - rows.channels.begin;
        is_sound &= winograd_.transform_output({.pixels = sums.data + corner * 4,
                                                .row_stride = sums.row_stride,
                                                .pixel_stride = sums.pixel_stride,
                                                .channels = panel.size(),
                                                .tiles = count,
                                                .values = worker.own(products_) + before * width * 4,
                                                .position_stride = position_stride(tiles.size() * width * 4) / 4,
                                                .tile_stride = width,
                                                .height = rows.rows.size() - y,
                                                .width = extent.width - x,
                                                .finish = sum_finish(panel.begin)});
      });
    }
    return is_sound;
  }

  /// For floats. A chunk's nine taps are the right-hand matrix of a product whose rows are the windows.
  void sum_directly(const std::byte* inputs, const Region& rows, const OutputBlock& sums) const {
    std::array<int64_t, 9> taps{};
    for (int tap = 0; tap < 9; ++tap) taps[tap] = tap / 3 * band_.row_stride() + tap % 3 * band_.pixel_stride();
    for (Range panel{0, rows.channels.begin}; panel.end < rows.channels.end;) {
      panel = panels_.at(panel.end);
      const SumFinish finish = sum_finish(panel.begin);
      const std::byte* packed = weights_.data() + taps_offset() + panel.begin * tap_column_bytes();
      GemmCall call{.rows = extent.width,
                    .row_stride = band_.pixel_stride(),
                    .segments = taps,
                    .panels = {panel.size(), panels_.lanes, panels_.vectors_each},
                    .columns = {0, panel.size()},
                    .c_stride = sums.pixel_stride};
      for (int64_t group = 0; group < groups_; group += chunk_groups_) {
        call.groups = std::min(chunk_groups_, groups_ - group);
        call.b = packed + 9 * group * panels_.padded(panel.size()) * 4;
        call.accumulate = group > 0;
        call.finish = {group == 0 ? finish.bias : nullptr, group + call.groups == groups_ ? finish.clamp : Clamp{}};
        for (int64_t row = 0; row < rows.rows.size(); ++row) {
          call.a = inputs + row * band_.row_stride() + group * 4;
          call.c = sums.data + (row * sums.row_stride + panel.begin - rows.channels.begin) * 4;
          gemm_.run(call);
        }
      }
    }
  }

  void multiply_panel(const Worker& worker, int64_t tiles, int64_t first_channel, int64_t width) const {
    static constexpr int64_t kOneSegment[] = {0};
    const int positions = winograd_.positions();
    const std::byte* packed = weights_.data() + first_channel * column_bytes();
    const int64_t value_stride = position_stride(tiles * tile_bytes_);
    const int64_t product_stride = position_stride(tiles * width * 4);
    GemmCall call{.a = worker.own(values_),
                  .rows = tiles,
                  .row_stride = tile_bytes_,
                  .segments = kOneSegment,
                  .panels = {width, panels_.lanes, panels_.vectors_each},
                  .columns = {0, width},
                  .c_stride = width};
    for (int64_t group = 0; group < groups_; group += chunk_groups_) {
      call.groups = std::min(chunk_groups_, groups_ - group);
      call.accumulate = group > 0;
      const int64_t matrix = call.groups * width * 4;
      const int64_t stride = stored_ ? matrix : position_stride(matrix);
      if (!stored_) {
        winograd_.transform_weights(packed, matrix, worker.own(fresh_weights_), stride, matrix);
        packed += 9 * matrix;
        call.upcoming_per_group = static_cast<uint32_t>(divide_up(9 * width * 4, positions));
      }
      const int64_t upcoming_bytes = weights_.data() + weights_.size() - packed;
      for (int position = 0; position < positions; ++position, call.a += value_stride) {
        call.b = (stored_ ? packed : worker.own(fresh_weights_)) + position * stride;
        call.c = worker.own(products_) + position * product_stride;
        if (!stored_)
          call.upcoming = packed + std::min(position * call.groups * call.upcoming_per_group, upcoming_bytes);
        gemm_.run(call);
      }
    }
  }

  const WinogradKernel& winograd_;
  const GemmKernel& gemm_;
  Panels panels_;
  bool stored_;
  int64_t top_;
  int64_t tiles_across_;
  int64_t groups_;
  int64_t chunk_groups_;
  int64_t tile_bytes_;  ///< Of one tile's values, at one position, for one chunk.
  int64_t block_tiles_;
  int64_t band_rows_;
  PaddedBand band_;
  Bytes weights_;
  Slot last_band_;
  Slot values_;
  Slot products_;
  Slot fresh_weights_;
};

}  // namespace

std::unique_ptr<Layer> make_winograd_layer(StepBuilder& builder, const LinearView& linear) {
  const std::optional<Plan> plan = choose_plan(builder.context, linear);
  return plan ? std::make_unique<WinogradLayer>(builder, linear, *plan) : nullptr;
}

}  // namespace edgewise::cpu_acc
