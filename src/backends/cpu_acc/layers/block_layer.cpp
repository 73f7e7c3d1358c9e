// Dense layers whose weights stay in blocks of a few bits.

#include <algorithm>

#include "backends/cpu_acc/block_packing.h"
#include "backends/cpu_acc/layers/layers.h"

namespace edgewise::cpu_acc {
namespace {

/// The rows that meet a vector of weights while it is in the first-level cache. Whole tiles on every instruction set.
constexpr int64_t kRoundedBandRows = 180;
/// The columns that are computed before their epilogue runs.
constexpr int64_t kColumnChunk = 256;

class BlockLayer final : public Layer {
 public:
  BlockLayer(StepBuilder& builder, const Node& node)
      : kernels_(builder.kernels),
        rounds_input_(node.op.as<BlockDense>()->rounds_input),
        depth_(builder.graph.shape(node.inputs[0]).back()),
        packed_(pack_blocks(builder.context, node)),
        input_(builder.operand(node.inputs[0])) {
    if (const TensorId bias = node.input(BlockDense::kBias); bias != kNoTensor) bias_ = builder.operand(bias);
    kernel = fmt::format("blocks {}x{}bit", rounds_input_ ? "i8" : "f32", packed_.layout.bits);
    extent = ImageShape::of_pixels(builder.graph.shape(node.output()));
    cycles = static_cast<double>(node.multiply_adds) / (2.0 * kernels_.lanes) +
             static_cast<double>(packed_.memory.size()) / 8;
    // Each range of rows unpacks the weights again, which costs about what fetching them as floats would.
    channel_split = ChannelSplit::of_bytes(float_gemm_.panels(extent.channels), depth_ * extent.channels * 4,
                                           extent.height * depth_ * 4);
    scratch_ = builder.own_scratch(rounds_input_ ? std::min(extent.height, kRoundedBandRows) * unit_count() *
                                                       int64_t{sizeof(RoundedInputs)}
                                                 : depth_ * float_gemm_.widest_panel() * 4);
  }

  void compute(const Worker& worker, const Region& region, const OutputBlock& target) const override {
    if (!rounds_input_) return multiply_floats(worker, region, target);
    for (int64_t row = region.rows.begin; row < region.rows.end; row += kRoundedBandRows) {
      const Range rows{row, std::min(row + kRoundedBandRows, region.rows.end)};
      multiply_rounded(worker, {0, rows, region.channels}, advanced(target, row - region.rows.begin));
    }
  }

 private:
  int64_t unit_count() const { return packed_.layout.blocks * packed_.layout.block / kRoundedInputs; }

  BlockWeights weights_from(int64_t column) const {
    BlockWeights weights = packed_.layout;
    weights.data += column * packed_.layout.blocks * packed_.layout.block_vectors() * 4;
    return weights;
  }

  const float* bias_from(const Worker& worker, int64_t column) const {
    return bias_ ? worker.input<float>(*bias_) + column : nullptr;
  }

  void multiply_rounded(const Worker& worker, const Region& band, const OutputBlock& target) const {
    auto* rounded = worker.own<RoundedInputs>(scratch_);
    const int64_t rows = band.rows.size();
    for (int64_t row = 0; row < rows; ++row) {
      kernels_.round_inputs(worker.input<float>(input_) + (band.rows.begin + row) * depth_, depth_, rounded + row,
                            unit_count(), rows);
    }
    for (int64_t column = band.channels.begin; column < band.channels.end; column += kColumnChunk) {
      const Range columns{column, std::min(column + kColumnChunk, band.channels.end)};
      const OutputBlock out = advanced(target, 0, column - band.channels.begin);
      kernels_.block_product({.a = rounded,
                              .rows = rows,
                              .b = weights_from(column),
                              .columns = columns.size(),
                              .bias = bias_from(worker, column),
                              .c = reinterpret_cast<float*>(out.data),
                              .c_stride = out.row_stride});
      run_epilogue(worker, {0, band.rows, columns}, out);
    }
  }

  /// One panel at a time exists as floats.
  void multiply_floats(const Worker& worker, const Region& region, const OutputBlock& target) const {
    static constexpr int64_t kOneSegment[] = {0};
    const Panels panels = float_gemm_.panels(extent.channels);
    for (Range columns{0, region.channels.begin}; columns.end < region.channels.end;) {
      columns = panels.at(columns.end);
      for (int64_t lane = 0; lane < columns.size(); lane += panels.lanes) {
        kernels_.expand_blocks(weights_from(columns.begin + lane), depth_, worker.own<float>(scratch_) + lane,
                               panels.padded(columns.size()));
      }
      float_gemm_.run({.a = worker.input(input_) + region.rows.begin * depth_ * 4,
                       .rows = region.rows.size(),
                       .row_stride = depth_ * 4,
                       .segments = kOneSegment,
                       .groups = depth_,
                       .b = worker.own(scratch_),
                       .panels = panels,
                       .columns = columns,
                       .upcoming = weights_from(columns.end / panels.lanes * panels.lanes).data,
                       .upcoming_per_group = static_cast<uint32_t>(columns.size() * packed_.layout.bits / 6),
                       .c = advanced(target, 0, columns.begin - region.channels.begin).data,
                       .c_stride = target.row_stride,
                       .finish = {bias_from(worker, columns.begin)}});
    }
    run_epilogue(worker, region, target);
  }

  const KernelTable& kernels_;
  const GemmKernel& float_gemm_ = kernels_.gemm.of(DataType::Float32);
  bool rounds_input_;
  int64_t depth_;
  PackedBlocks packed_;
  size_t input_;
  std::optional<size_t> bias_;
  Slot scratch_;
};

}  // namespace

Refusal check_block_dense(const Context& context, const Node& node) {
  for (const size_t index : {BlockDense::kCodes, BlockDense::kScales, BlockDense::kZeroPoints}) {
    if (node.input(index) != kNoTensor && !context.graph.is_constant(node.input(index)))
      return "the weights are not constant";
  }
  return std::nullopt;
}

std::unique_ptr<Layer> make_block_layer(StepBuilder& builder, const Node& node, ChainPosition) {
  return std::make_unique<BlockLayer>(builder, node);
}

}  // namespace edgewise::cpu_acc
