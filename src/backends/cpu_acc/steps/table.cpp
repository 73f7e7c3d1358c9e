// Rows of a large constant, such as embeddings, read from a form that is in memory anyway.

#include <cstring>

#include "backends/cpu_acc/block_packing.h"
#include "backends/cpu_acc/layers/layers.h"
#include "backends/cpu_acc/packing.h"
#include "backends/cpu_acc/steps/steps.h"
#include "ops/gather.h"

namespace edgewise::cpu_acc {
namespace {

using RowReader = std::function<void(int64_t row, std::byte* out)>;

/// Null unless the table is also the codes or the scales of a layer, as tied embeddings are.
RowReader rows_of_block_layer(const Context& context, const GraphTensor& table) {
  for (const Node& node : context.graph.nodes) {
    if (node.op.as<BlockDense>() == nullptr) continue;
    for (const BlockDense::Input part : {BlockDense::kCodes, BlockDense::kScales}) {
      const GraphTensor& weights = context.graph.tensors[node.inputs[part]];
      if (weights.constant != table.constant || weights.type != table.type || check_block_dense(context, node))
        continue;
      return
          [part, packed = pack_blocks(context, node)](int64_t row, std::byte* out) { packed.read_row(part, row, out); };
    }
  }
  return nullptr;
}

/// Null if an ordinary gather would make no second copy of the table.
RowReader row_reader(const Context& context, TensorId id, size_t row_bytes) {
  const GraphTensor& table = context.graph.tensors[id];
  if (RowReader tied = rows_of_block_layer(context, table)) return tied;
  if (table.constant->depth() == 0) return nullptr;
  // One that only lacks alignment is read in the file.
  if (const Bytes stored = table.constant->stored_bytes(); stored.size() > 0) {
    return [=](int64_t row, std::byte* out) { std::memcpy(out, stored.data() + row * row_bytes, row_bytes); };
  }
  // One that is computed is packed as a dense layer would pack it, so that tied embeddings share that copy.
  if (table.type.element != DataType::Float32) return nullptr;
  const PackedWeights::Segment whole{0, 0};
  const PackedWeights packed(context, id, choose_gemm(context.kernels, table, 1), {&whole, 1}, table.type.shape[1]);
  return [=](int64_t row, std::byte* out) { packed.read_floats(row, reinterpret_cast<float*>(out)); };
}

}  // namespace

std::optional<Step> make_table_step(StepBuilder& builder, NodeId id) {
  const Node& node = builder.graph.nodes[id];
  const auto* op = node.op.as<Gather>();
  if (op == nullptr || op->axis != 0 || !builder.graph.is_constant(node.inputs[0])) return std::nullopt;
  const TensorType& type = builder.graph.type(node.inputs[0]);
  if (type.rank() != 2 || type.byte_size() < kHugePageSize) return std::nullopt;
  const int64_t rows = type.shape[0];
  const size_t row_bytes = type.byte_size() / rows;
  const RowReader read = row_reader(builder.context, node.inputs[0], row_bytes);
  if (!read) return std::nullopt;
  const size_t operand = builder.operand(node.inputs[1]);
  return builder.finish({id}, "table", [=, wraps = op->wraps](const Worker& worker) {
    const Tensor& indices = worker.operands().input(operand);
    for (int64_t i = 0; i < indices.size(); ++i) {
      read(position_at(indices, i, rows, wraps), worker.output() + i * row_bytes);
    }
  });
}

}  // namespace edgewise::cpu_acc
