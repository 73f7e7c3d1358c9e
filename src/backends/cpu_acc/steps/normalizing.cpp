// Softmax and Normalize. Along the last axes each is one kernel; along others, a few reductions and broadcasts.

#include "backends/cpu_acc/steps/broadcaster.h"
#include "backends/cpu_acc/steps/reducer.h"
#include "backends/cpu_acc/steps/steps.h"
#include "ops/normalize.h"
#include "ops/softmax.h"

namespace edgewise::cpu_acc {
namespace {

/// From floats to floats, which may be the same memory.
using Routine = std::function<void(const Worker& caller, const float* x, float* out)>;

Routine along_rows(StepBuilder& builder, ElementKernel kernel, const ElementParameters& parameters, ReducedAxes axes) {
  const int64_t tasks = builder.task_count(static_cast<double>(axes.size() + axes.outer * 60), axes.outer);
  return [=](const Worker& caller, const float* x, float* out) {
    caller.in_parallel(tasks, [&](const Worker&, int64_t task) {
      const Range rows = part_of(axes.outer, tasks, task);
      const int64_t first = rows.begin * axes.length;
      kernel({.x = {x + first, axes.length},
              .out = {out + first, axes.length},
              .rows = rows.size(),
              .columns = axes.length},
             parameters);
    });
  };
}

Routine softmax_routine(StepBuilder& builder, const Softmax& op, ReducedAxes axes) {
  if (axes.inner == 1 && !op.logarithm) return along_rows(builder, builder.kernels.softmax, {.alpha = op.beta}, axes);
  const Reducer find_largest(builder, ReduceKind::Max, DataType::Float32, axes);
  const Reducer sum(builder, ReduceKind::Sum, DataType::Float32, axes);
  const FloatBroadcast subtract(builder, BinaryKind::Sub, axes.whole(), axes.reduced());
  const FloatBroadcast scale(builder, BinaryKind::Mul, axes.whole(), {});
  const FloatBroadcast divide(builder, BinaryKind::Div, axes.whole(), axes.reduced());
  const Slot statistic = builder.shared_scratch(axes.outer * axes.inner * 4);
  const Slot powers = builder.shared_scratch(op.logarithm ? axes.size() * 4 : 0);
  return [=, &kernels = builder.kernels](const Worker& caller, const float* x, float* out) {
    auto* each = caller.shared<float>(statistic);
    float* power = op.logarithm ? caller.shared<float>(powers) : out;
    find_largest(caller, x, each);
    subtract(caller, x, each, out);
    if (op.beta != 1) scale(caller, out, &op.beta, out);
    apply_flat(kernels.unary(UnaryKind::Exp), {}, out, power, axes.size());
    sum(caller, power, each);
    if (!op.logarithm) return divide(caller, out, each, out);
    apply_flat(kernels.unary(UnaryKind::Log), {}, each, each, axes.outer * axes.inner);
    subtract(caller, out, each, out);
  };
}

Routine normalize_routine(StepBuilder& builder, const Normalize& op, ReducedAxes axes) {
  if (axes.inner == 1) {
    return along_rows(builder, builder.kernels.normalize, {.alpha = op.epsilon, .beta = op.subtract_mean ? 1.0F : 0.0F},
                      axes);
  }
  const Reducer sum(builder, ReduceKind::Sum, DataType::Float32, axes);
  const FloatBroadcast square(builder, BinaryKind::SquaredDifference, axes.whole(), axes.reduced());
  const FloatBroadcast subtract(builder, BinaryKind::Sub, axes.whole(), axes.reduced());
  const FloatBroadcast multiply(builder, BinaryKind::Mul, axes.whole(), axes.reduced());
  const int64_t count = axes.outer * axes.inner;
  const Slot mean_slot = builder.shared_scratch(count * 4);
  const Slot factor_slot = builder.shared_scratch(count * 4);
  return [=](const Worker& caller, const float* x, float* out) {
    const std::span means(caller.shared<float>(mean_slot), count);
    const std::span factors(caller.shared<float>(factor_slot), count);
    const auto length = static_cast<float>(axes.length);
    std::ranges::fill(means, 0.0F);
    if (op.subtract_mean) {
      // Summed as distances from the first value, so that the mean of equal values is exact.
      for (int64_t i = 0; i < axes.outer; ++i) {
        std::copy_n(x + i * axes.length * axes.inner, axes.inner, &means[i * axes.inner]);
      }
      const std::span distances = factors;
      subtract(caller, x, means.data(), out);
      sum(caller, out, distances.data());
      for (int64_t i = 0; i < count; ++i) means[i] += distances[i] / length;
    }
    square(caller, x, means.data(), out);
    sum(caller, out, factors.data());
    for (float& factor : factors) factor = 1 / std::sqrt(factor / length + op.epsilon);
    subtract(caller, x, means.data(), out);
    multiply(caller, out, factors.data(), out);
  };
}

}  // namespace

Refusal check_softmax(const Context& context, const Node& node) {
  const TensorType& input = context.graph.type(node.inputs[0]);
  const TensorType& output = context.graph.type(node.output());
  if (!(node.op.as<Softmax>()->beta > 0)) return "beta is not positive";
  if (input.element == DataType::Float32) return std::nullopt;
  if (!is_8_bit(input.element) || !is_8_bit(output.element) || !is_quantized(output) ||
      node.op.as<Softmax>()->logarithm) {
    return fmt::format("there is no kernel for this softmax of {}", input.element);
  }
  return context.exact ? "exact mode needs fixed-point exponentials" : Refusal();
}

Step make_softmax_step(StepBuilder& builder, NodeId id) {
  const Node& node = builder.graph.nodes[id];
  const Softmax& op = *node.op.as<Softmax>();
  const TensorType& input = builder.graph.type(node.inputs[0]);
  const TensorType& output = builder.graph.type(node.output());
  const Routine softmax = softmax_routine(builder, op, *ReducedAxes::of(input.shape, {&op.axis, 1}));
  const size_t x = builder.operand(node.inputs[0]);
  if (input.element == DataType::Float32) {
    return builder.finish({id}, "softmax", [=](const Worker& worker) {
      softmax(worker, worker.input<float>(x), worker.output<float>());
    });
  }
  const ElementKernel widen = builder.kernels.widen(input.element, DataType::Float32);
  const ElementKernel quantize = builder.kernels.quantize(output.element, true);
  const ElementParameters parameters{
      .x = operand_of(input), .out = operand_of(output), .clamp = clamp_of(stored_range(output, {}, op.rounding))};
  const Slot slot = builder.shared_scratch(input.size() * 4);
  return builder.finish({id}, "softmax", [=, size = input.size()](const Worker& worker) {
    auto* values = worker.shared<float>(slot);
    apply_flat(widen, parameters, worker.input(x), values, size);
    softmax(worker, values, values);
    apply_flat(quantize, parameters, values, worker.output(), size);
  });
}

Refusal check_normalize(const Context& context, const Node& node) {
  const TensorType& input = context.graph.type(node.inputs[0]);
  if (input.element != DataType::Float32) return fmt::format("the values are {}", input.element);
  return ReducedAxes::of(input.shape, node.op.as<Normalize>()->axes) ? Refusal() : "the axes are not neighbours";
}

Step make_normalize_step(StepBuilder& builder, NodeId id) {
  const Node& node = builder.graph.nodes[id];
  const Normalize& op = *node.op.as<Normalize>();
  const Shape& shape = builder.graph.shape(node.inputs[0]);
  const Routine normalize = normalize_routine(builder, op, *ReducedAxes::of(shape, op.axes));
  const size_t x = builder.operand(node.inputs[0]);
  std::vector<std::pair<FloatBroadcast, size_t>> adjustments;
  for (const auto& [index, kind] : {std::pair(1, BinaryKind::Mul), std::pair(2, BinaryKind::Add)}) {
    if (const TensorId y = node.input(index); y != kNoTensor) {
      adjustments.emplace_back(FloatBroadcast(builder, kind, shape, builder.graph.shape(y)), builder.operand(y));
    }
  }
  return builder.finish({id}, "normalize", [=](const Worker& worker) {
    auto* out = worker.output<float>();
    normalize(worker, worker.input<float>(x), out);
    for (const auto& [adjust, y] : adjustments) adjust(worker, out, worker.input<float>(y), out);
  });
}

}  // namespace edgewise::cpu_acc
