// The operators' own copying kernels are already quick. CpuAcc adds views, a vector transposition, and threads
// for long caches.

#include "ops/movement.h"

#include <set>

#include "backends/cpu_acc/steps/steps.h"
#include "ops/cache_append.h"
#include "ops/strided.h"

namespace edgewise::cpu_acc {
namespace {

/// Where a slice begins, if its elements are consecutive in the input.
std::optional<int64_t> consecutive_start(const Slice& slice, const Shape& input) {
  const Index strides = strides_of(input);
  int64_t start = 0;
  bool only_single_indices = true;
  for (size_t i = 0; i < input.size(); ++i) {
    const SliceAxis& axis = slice.axes[i];
    if ((axis.length > 1 && axis.step != 1) || (!only_single_indices && axis.length != input[i])) return std::nullopt;
    only_single_indices = only_single_indices && axis.length == 1;
    start += axis.start * strides[i];
  }
  return start;
}

/// For 32-bit elements whose last axis moves, or the planes of an 8-bit picture: a batch of plain matrix
/// transpositions.
std::optional<Step> transpose_step(StepBuilder& builder, NodeId id) {
  const Node& node = builder.graph.nodes[id];
  const TensorType& output = builder.graph.type(node.output());
  const Index input_strides = strides_of(builder.graph.shape(node.inputs[0]));
  Index sources{};
  for (int i = 0; i < output.rank(); ++i) sources[i] = input_strides[node.op.as<Transpose>()->permutation[i]];
  StridedWalk walk(output.shape, {sources, strides_of(output.shape)});
  const auto* dense =
      std::find_if(&walk.outer[0], &walk.outer[0] + walk.rank, [](const auto& axis) { return axis.steps[0] == 1; });
  if (dense == &walk.outer[0] + walk.rank) return std::nullopt;
  const int64_t size = bytes_of(output.element);
  const bool is_picture = size == 1 && walk.row.length == 3 && dense->steps[1] == 3;
  if (size != 4 && !is_picture) return std::nullopt;

  const StridedWalk::Axis columns = walk.take(static_cast<int>(dense - &walk.outer[0]));
  const int64_t lanes = builder.kernels.lanes;
  const int64_t tasks = builder.task_count(static_cast<double>(output.byte_size()) / 4, columns.length / lanes);
  const size_t input = builder.operand(node.inputs[0]);
  const auto transpose = is_picture ? builder.kernels.transpose_three_byte_rows : builder.kernels.transpose;
  Step step = builder.finish({id}, "transpose", [=](const Worker& caller) {
    caller.in_parallel(tasks, [&](const Worker& worker, int64_t task) {
      const Range mine = part_of(columns.length, tasks, task, lanes);
      walk.for_each_row([&](const StridedWalk::Offsets& at) {
        transpose({.x = {worker.input(input) + (at[0] + mine.begin) * size, walk.row.steps[0]},
                   .out = {worker.output() + (at[1] + mine.begin * columns.steps[1]) * size, columns.steps[1]},
                   .rows = walk.row.length,
                   .columns = mine.size()});
      });
    });
  });
  step.exact_inputs = is_picture || columns.length % lanes == 0 ? 1 : 0;
  return step;
}

/// For CacheAppend, and a Concat that is one.
std::optional<Step> append_step(StepBuilder& builder, NodeId id) {
  const Node& node = builder.graph.nodes[id];
  const std::optional<CacheAppend> op = as_cache_append(builder.graph, node);
  if (!op) return std::nullopt;
  const TensorType& output = builder.graph.type(node.output());
  const int64_t heads = output.shape[0] * output.shape[1];
  const int64_t tasks = builder.task_count(static_cast<double>(output.size()), heads);
  Step step = builder.finish({id}, "append", [=](const Worker& caller) {
    CacheAppend::check_starts(caller.operands());
    caller.in_parallel(tasks, [&](const Worker& worker, int64_t task) {
      const Range mine = part_of(heads, tasks, task);
      op->run_heads(worker.operands(), mine.begin, mine.end);
    });
  });
  step.inputs = node.inputs;
  step.exact_inputs = UINT64_MAX;
  return step;
}

/// For a Concat whose inputs lie end to end in its output. If it varies, as a list that grows in a loop does, the first
/// may already be in its place.
std::optional<Step> end_to_end_step(StepBuilder& builder, NodeId id) {
  const Node& node = builder.graph.nodes[id];
  const auto* op = node.op.as<Concat>();
  if (op == nullptr || product(builder.graph.shape(node.output()), 0, op->axis) != 1) return std::nullopt;
  const bool varies = builder.graph.varies(node);
  Step step = builder.finish({id}, varies ? "extend" : "copy", [](const Worker& worker) {
    std::byte* next = worker.output();
    for (const Tensor* part : worker.operands().inputs) {
      if (part->data() != next) std::copy_n(part->data(), part->byte_size(), next);
      next += part->byte_size();
    }
  });
  step.inputs = node.inputs;
  step.exact_inputs = UINT64_MAX;
  step.extends_input = varies;
  return step;
}

}  // namespace

Step make_joining_step(StepBuilder& builder, NodeId id, std::span<const TensorId> already_placed) {
  struct Part {
    size_t operand;
    int64_t first_channel;
    int64_t channels;
  };
  const Node& node = builder.graph.nodes[id];
  const std::set<TensorId> placed(already_placed.begin(), already_placed.end());
  std::vector<Part> parts;
  int64_t total = 0;
  for (const TensorId input : node.inputs) {
    const int64_t channels = builder.graph.shape(input).back();
    if (channels > 0 && !placed.contains(input)) parts.push_back({builder.operand(input), total, channels});
    total += channels;
  }
  const TensorType& output = builder.graph.type(node.output());
  return builder.finish({id}, "join",
                        [=, pixels = output.size() / total, size = size_of(output.element)](const Worker& worker) {
                          for (const Part& part : parts) {
                            copy_strided(std::array{pixels, part.channels}, size, worker.input(part.operand),
                                         {part.channels, 1}, worker.output() + part.first_channel * size, {total, 1});
                          }
                        });
}

Step make_movement_step(StepBuilder& builder, NodeId id) {
  const Node& node = builder.graph.nodes[id];
  if (node.op.as<Transpose>() != nullptr) {
    if (std::optional<Step> step = transpose_step(builder, id)) return *std::move(step);
  }
  if (std::optional<Step> step = end_to_end_step(builder, id)) return *std::move(step);
  if (std::optional<Step> step = append_step(builder, id)) return *std::move(step);
  if (std::optional<Step> step = make_table_step(builder, id)) return *std::move(step);
  Step step = reference_step(builder.graph, id);
  // A view that moved with each call would change the memory plan each time.
  if (const auto* slice = node.op.as<Slice>(); slice != nullptr && node.op.variation() == nullptr) {
    const TensorType& input = builder.graph.type(node.inputs[0]);
    if (const auto start = consecutive_start(*slice, input.shape)) step.view_offset = *start * size_of(input.element);
  }
  step.kernel = step.view_offset ? "view" : "copy";
  return step;
}

}  // namespace edgewise::cpu_acc
