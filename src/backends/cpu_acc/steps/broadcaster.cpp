#include "backends/cpu_acc/steps/broadcaster.h"

#include <cstring>

#include "backends/cpu_acc/element_nodes.h"
#include "backends/cpu_acc/steps/steps.h"

namespace edgewise::cpu_acc {
namespace {

Broadcaster broadcaster_of(const Graph& graph, const Node& node) {
  return {graph.shape(node.inputs[0]), graph.shape(node.inputs[1]), graph.shape(node.output())};
}

std::optional<ElementOp> op_for(const Context& context, const Node& node, const Broadcaster& loops) {
  const bool varies = size_of(context.graph.type(node.inputs[0]).element) > 1;
  return binary_op(context, node, varies && loops.y_per_row(), varies && loops.swapped());
}

/// For bytes, with one value of `y` per row: spreads those over their rows, a piece of the block at a time.
void run_spread(const ElementOp& op, const Block& block, bool swapped) {
  constexpr int64_t kPiece = 2048;
  alignas(kAlignment) uint8_t spread[kPiece + kReadSlack] = {};
  const int64_t width = std::min(block.columns, kPiece);
  for (int64_t row = 0; row < block.rows; row += kPiece / width) {
    const int64_t rows = std::min(kPiece / width, block.rows - row);
    for (int64_t i = 0; i < rows; ++i) {
      std::memset(spread + i * width, static_cast<const uint8_t*>(block.y.data)[(row + i) * block.y.stride], width);
    }
    for (int64_t column = 0; column < block.columns; column += width) {
      Block piece{.x = {static_cast<const uint8_t*>(block.x.data) + row * block.x.stride + column, block.x.stride},
                  .y = {spread, width},
                  .out = {static_cast<uint8_t*>(block.out.data) + row * block.out.stride + column, block.out.stride},
                  .rows = rows,
                  .columns = std::min(width, block.columns - column)};
      if (swapped) std::swap(piece.x, piece.y);
      op.kernel(piece, op.parameters);
    }
  }
}

}  // namespace

Broadcaster::Broadcaster(const Shape& a, const Shape& b, const Shape& shape)
    : walk_(shape, {broadcast_strides(a, static_cast<int>(shape.size())),
                    broadcast_strides(b, static_cast<int>(shape.size())), strides_of(shape)}) {
  if (walk_.rank > 0) rows_ = walk_.take(walk_.rank - 1);
  for (int axis = 0; axis < walk_.rank; ++axis) blocks_ *= walk_.outer[axis].length;
}

void Broadcaster::plan_tasks(const StepBuilder& builder) {
  const int64_t rows = blocks_ * rows_.length;
  tasks_ = builder.task_count(static_cast<double>(rows) * (static_cast<double>(walk_.row.length) / 4 + 4), rows);
}

void Broadcaster::run(const Worker& caller, const ElementOp& op, const void* a, const void* b, void* out) const {
  const size_t x = swapped() ? 1 : 0;
  const auto* xs = static_cast<const std::byte*>(swapped() ? b : a);
  const auto* ys = static_cast<const std::byte*>(swapped() ? a : b);
  caller.in_parallel(tasks_, [&](const Worker&, int64_t task) {
    const Range mine = part_of(blocks_ * rows_.length, tasks_, task);
    int64_t first_row = 0;
    walk_.for_each_row([&](const StridedWalk::Offsets& block) {
      const Range rows{std::max<int64_t>(mine.begin - first_row, 0), std::min(mine.end - first_row, rows_.length)};
      first_row += rows_.length;
      if (rows.size() <= 0) return;
      const auto at = [&](size_t operand) {
        return (block[operand] + rows.begin * rows_.steps[operand]) * (operand == 2 ? op.out_size : op.x_size);
      };
      const Block part{.x = {xs + at(x), rows_.steps[x]},
                       .y = {ys + at(1 - x), rows_.steps[1 - x]},
                       .out = {static_cast<std::byte*>(out) + at(2), rows_.steps[2]},
                       .rows = rows.size(),
                       .columns = walk_.row.length};
      if (op.x_size == 1 && y_per_row()) {
        run_spread(op, part, swapped());
      } else {
        op.kernel(part, op.parameters);
      }
    });
  });
}

FloatBroadcast::FloatBroadcast(const StepBuilder& builder, BinaryKind kind, const Shape& a, const Shape& b)
    : loops_(a, b, broadcast_shapes(a, b)), op_{builder.kernels.binary(kind, loops_.y_per_row(), loops_.swapped())} {
  loops_.plan_tasks(builder);
}

Refusal check_broadcast(const Context& context, const Node& node) {
  const Broadcaster loops = broadcaster_of(context.graph, node);
  if (op_for(context, node, loops)) return std::nullopt;
  return fmt::format("there is no kernel for {} of {} and {}", node.op.name(), context.graph.type(node.inputs[0]),
                     context.graph.type(node.inputs[1]));
}

Step make_broadcast_step(StepBuilder& builder, NodeId id) {
  const Node& node = builder.graph.nodes[id];
  Broadcaster loops = broadcaster_of(builder.graph, node);
  loops.plan_tasks(builder);
  const ElementOp op = *op_for(builder.context, node, loops);
  const size_t a = builder.operand(node.inputs[0]);
  const size_t b = builder.operand(node.inputs[1]);
  return builder.finish({id}, "broadcast", [=](const Worker& worker) {
    loops.run(worker, op, worker.input(a), worker.input(b), worker.output());
  });
}

}  // namespace edgewise::cpu_acc
