// Dense layers whose weights stay in blocks of a few bits.

#include <algorithm>
#include <cstring>

#include "backends/cpu_acc/layers/layers.h"
#include "backends/weight_cache.h"
#include "base/checked.h"
#include "ops/block_dense.h"

namespace edgewise::cpu_acc {
namespace {

/// The rows that meet a vector of weights while it is in the first-level cache. Whole tiles on every instruction set.
constexpr int64_t kRoundedBandRows = 180;
/// The columns that are computed before their epilogue runs.
constexpr int64_t kColumnChunk = 256;

/// Packing is a transposition of 32-bit words, since the kernels take the codes in the file's order.
BlockWeights pack_blocks(const Context& context, const Node& node, Bytes& packed) {
  const Graph& graph = context.graph;
  const BlockDense& op = *node.op.as<BlockDense>();
  const Shape& shape = graph.shape(node.inputs[BlockDense::kScales]);
  const TensorId zero_points = node.input(BlockDense::kZeroPoints);
  BlockWeights layout{
      nullptr, op.bits, op.block, shape[1], zero_points != kNoTensor, static_cast<float>(1 << (op.bits - 1))};
  const int64_t lanes = context.kernels.lanes;
  const int64_t words = op.block * op.bits / 32;

  std::vector<ConstantPtr> tables{graph.tensors[node.inputs[BlockDense::kScales]].constant};
  if (layout.has_zero_points) tables.push_back(graph.tensors[zero_points].constant);
  const std::string name =
      fmt::format("{} blocks of {} x {} bits {}", context.kernels.name, op.block, op.bits, Dims{shape});
  const auto pack = [&](const Bytes& codes) {
    const int64_t vector_words = shape[1] * layout.block_vectors() * lanes;
    const int64_t vectors = divide_up(shape[0], lanes);
    const std::shared_ptr<std::byte> memory = context.weights.allocate(vectors * vector_words * 4);
    std::vector<Bytes> floats;
    for (const ConstantPtr& table : tables) floats.push_back(table->bytes());
    context.threads.run(vectors, [&](int64_t vector, int) {
      std::byte* out = memory.get() + vector * vector_words * 4;
      const int64_t columns = std::min(lanes, shape[0] - vector * lanes);
      if (columns < lanes) std::memset(out, 0, vector_words * 4);
      const auto interleave = [&](const Bytes& source, int64_t block, int64_t count) {
        for (int64_t lane = 0; lane < columns; ++lane) {
          const std::byte* from = source.data() + ((vector * lanes + lane) * shape[1] + block) * count * 4;
          for (int64_t i = 0; i < count; ++i) std::memcpy(out + (i * lanes + lane) * 4, from + i * 4, 4);
        }
        out += count * lanes * 4;
      };
      for (int64_t block = 0; block < shape[1]; ++block) {
        for (const Bytes& table : floats) interleave(table, block, 1);
        interleave(codes, block, words);
      }
    });
    for (const ConstantPtr& table : tables) table->release_pages();
    return Bytes(memory, vectors * vector_words * 4);
  };
  packed = context.weights.get(graph.tensors[node.inputs[BlockDense::kCodes]].constant, name, pack, tables);
  layout.data = packed.data();
  return layout;
}

class BlockLayer final : public Layer {
 public:
  BlockLayer(StepBuilder& builder, const Node& node)
      : kernels_(builder.kernels),
        rounds_input_(node.op.as<BlockDense>()->rounds_input),
        depth_(builder.graph.shape(node.inputs[0]).back()),
        weights_(pack_blocks(builder.context, node, packed_)),
        input_(builder.operand(node.inputs[0])) {
    if (const TensorId bias = node.input(BlockDense::kBias); bias != kNoTensor) bias_ = builder.operand(bias);
    kernel = fmt::format("blocks {}x{}bit", rounds_input_ ? "i8" : "f32", weights_.bits);
    extent = ImageShape::of_pixels(builder.graph.shape(node.output()));
    cycles = static_cast<double>(node.multiply_adds) / (2.0 * kernels_.lanes) + static_cast<double>(packed_.size()) / 8;
    const Panels panels = kernels_.panels(extent.channels);
    if (extent.channels > extent.height) channel_split = panels;
    scratch_ = builder.own_scratch(rounds_input_ ? std::min(extent.height, kRoundedBandRows) * unit_count() *
                                                       int64_t{sizeof(RoundedInputs)}
                                                 : depth_ * (panels.vectors_each + 1) * panels.lanes * 4);
  }

  void compute(const Worker& worker, const Region& region, const Target& target) const override {
    if (!rounds_input_) return multiply_floats(worker, region, target);
    for (int64_t row = region.rows.begin; row < region.rows.end; row += kRoundedBandRows) {
      const Range rows{row, std::min(row + kRoundedBandRows, region.rows.end)};
      multiply_rounded(worker, {0, rows, region.channels}, advanced(target, row - region.rows.begin));
    }
  }

 private:
  int64_t unit_count() const { return weights_.blocks * weights_.block / kRoundedInputs; }

  BlockWeights weights_from(int64_t column) const {
    BlockWeights weights = weights_;
    weights.data += column * weights_.blocks * weights_.block_vectors() * 4;
    return weights;
  }

  const float* bias_from(const Worker& worker, int64_t column) const {
    return bias_ ? worker.input<float>(*bias_) + column : nullptr;
  }

  void multiply_rounded(const Worker& worker, const Region& band, const Target& target) const {
    auto* rounded = worker.own<RoundedInputs>(scratch_);
    const int64_t rows = band.rows.size();
    for (int64_t row = 0; row < rows; ++row) {
      kernels_.round_inputs(worker.input<float>(input_) + (band.rows.begin + row) * depth_, depth_, rounded + row,
                            unit_count(), rows);
    }
    for (int64_t column = band.channels.begin; column < band.channels.end; column += kColumnChunk) {
      const Range columns{column, std::min(column + kColumnChunk, band.channels.end)};
      const Target out = advanced(target, 0, column - band.channels.begin);
      kernels_.block_product({rounded, rows, weights_from(column), columns.size(), bias_from(worker, column),
                              reinterpret_cast<float*>(out.data), out.row_stride});
      run_epilogue(worker, {0, band.rows, columns}, out);
    }
  }

  /// One panel at a time exists as floats.
  void multiply_floats(const Worker& worker, const Region& region, const Target& target) const {
    static constexpr int64_t kOneSegment[] = {0};
    const Panels panels = kernels_.panels(extent.channels);
    for (Range columns{0, region.channels.begin}; columns.end < region.channels.end;) {
      columns = panels.at(columns.end);
      for (int64_t lane = 0; lane < columns.size(); lane += panels.lanes) {
        kernels_.expand_blocks(weights_from(columns.begin + lane), depth_, worker.own<float>(scratch_) + lane,
                               panels.padded(columns.size()));
      }
      kernels_.float_gemm.run({.a = worker.input(input_) + region.rows.begin * depth_ * 4,
                               .rows = region.rows.size(),
                               .row_stride = depth_ * 4,
                               .segments = kOneSegment,
                               .groups = depth_,
                               .b = worker.own(scratch_),
                               .panels = panels,
                               .columns = columns,
                               .upcoming = weights_from(columns.end / panels.lanes * panels.lanes).data,
                               .upcoming_per_group = static_cast<uint32_t>(columns.size() * weights_.bits / 6),
                               .c = advanced(target, 0, columns.begin - region.channels.begin).data,
                               .c_stride = target.row_stride,
                               .finish = {bias_from(worker, columns.begin)}});
    }
    run_epilogue(worker, region, target);
  }

  const KernelTable& kernels_;
  bool rounds_input_;
  int64_t depth_;
  Bytes packed_;
  BlockWeights weights_;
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

std::unique_ptr<Layer> make_block_layer(StepBuilder& builder, const Node& node, Placement) {
  return std::make_unique<BlockLayer>(builder, node);
}

}  // namespace edgewise::cpu_acc
