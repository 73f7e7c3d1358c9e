#include <algorithm>

#include "backends/cpu_acc/steps/steps.h"
#include "ops/reduce.h"
#include "ops/strided.h"

namespace edgewise::cpu_acc {

Refusal check_arg_extreme(const Context& context, const Node& node) {
  const TensorType& input = context.graph.type(node.inputs[0]);
  if (context.kernels.arg_extreme(input.element) == nullptr) return fmt::format("the values are {}", input.element);
  return input.shape[node.op.as<ArgExtreme>()->axis] <= ArgExtremeCall::kMostRows ? Refusal() : "the axis is too long";
}

Step make_arg_extreme_step(StepBuilder& builder, NodeId id) {
  const Node& node = builder.graph.nodes[id];
  const ArgExtreme op = *node.op.as<ArgExtreme>();
  const TensorType& input = builder.graph.type(node.inputs[0]);
  const AxisSplit split(input.shape, op.axis);
  const int64_t matrix_bytes = split.length * split.inner * bytes_of(input.element);
  const int64_t tasks = builder.task_count(static_cast<double>(input.size()) / 4, split.outer);
  const bool widens = builder.graph.type(node.output()).element == DataType::Int64;
  const ArgExtremeKernel kernel = builder.kernels.arg_extreme(input.element);
  const size_t x = builder.operand(node.inputs[0]);
  const Slot narrow_places = builder.own_scratch(widens ? split.inner * 4 : 0);
  return builder.finish({id}, "arg extreme", [=](const Worker& caller) {
    caller.in_parallel(tasks, [&](const Worker& worker, int64_t task) {
      const Range mine = part_of(split.outer, tasks, task);
      for (int64_t i = mine.begin; i < mine.end; ++i) {
        int32_t* places = widens ? worker.own<int32_t>(narrow_places) : worker.output<int32_t>() + i * split.inner;
        kernel({.x = worker.input(x) + i * matrix_bytes,
                .rows = split.length,
                .columns = split.inner,
                .largest = op.largest,
                .last_of_equals = op.last_of_equals,
                .places = places});
        if (widens) std::copy_n(places, split.inner, worker.output<int64_t>() + i * split.inner);
      }
    });
  });
}

}  // namespace edgewise::cpu_acc
