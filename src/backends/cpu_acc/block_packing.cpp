#include "backends/cpu_acc/block_packing.h"

#include <algorithm>
#include <cstring>

#include "backends/weight_cache.h"
#include "base/checked.h"
#include "base/thread_pool.h"

namespace edgewise::cpu_acc {

/// Packing is a transposition of 32-bit words, since the kernels take the codes in the file's order.
PackedBlocks pack_blocks(const Context& context, const Node& node) {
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
  Bytes packed = context.weights.get(graph.tensors[node.inputs[BlockDense::kCodes]].constant, name, pack, tables);
  layout.data = packed.data();
  return {std::move(packed), layout, lanes};
}

void PackedBlocks::read_row(BlockDense::Input part, int64_t row, std::byte* out) const {
  const int64_t words = part == BlockDense::kCodes ? layout.block * layout.bits / 32 : 1;
  const int64_t first = part == BlockDense::kCodes ? layout.block_vectors() - words : 0;
  for (int64_t block = 0; block < layout.blocks; ++block) {
    const int64_t vector = (row / lanes * layout.blocks + block) * layout.block_vectors() + first;
    for (int64_t word = 0; word < words; ++word) {
      std::memcpy(out + (block * words + word) * 4, layout.data + ((vector + word) * lanes + row % lanes) * 4, 4);
    }
  }
}

}  // namespace edgewise::cpu_acc
