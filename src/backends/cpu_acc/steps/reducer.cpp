#include "backends/cpu_acc/steps/reducer.h"

#include <algorithm>
#include <numeric>

#include "backends/cpu_acc/steps/steps.h"
#include "backends/cpu_acc/sum_op.h"
#include "ops/pool.h"
#include "ops/quantized_mean.h"

namespace edgewise::cpu_acc {
namespace {

/// A global average as the Reduce that it equals, to within a step.
Reduce reduce_of(const Node& node) {
  const auto* pool = node.op.as<Pool>();
  return pool != nullptr ? Reduce{ReduceKind::Mean, {1, 2}, pool->rounding} : *node.op.as<Reduce>();
}

Step float_step(StepBuilder& builder, NodeId id, ReduceKind kind, ReducedAxes axes) {
  const size_t input = builder.operand(builder.graph.nodes[id].inputs[0]);
  const Reducer reduce(builder, kind == ReduceKind::Mean ? ReduceKind::Sum : kind, DataType::Float32, axes);
  const ElementKernel divide =
      kind == ReduceKind::Mean ? builder.kernels.binary(BinaryKind::Div, true, false) : nullptr;
  return builder.finish({id}, "reduce", [=](const Worker& worker) {
    reduce(worker, worker.input(input), worker.output());
    const auto count = static_cast<float>(axes.length);
    if (divide != nullptr)
      divide({.x = {worker.output()}, .y = {&count}, .out = {worker.output()}, .columns = axes.outer * axes.inner}, {});
  });
}

Step quantized_step(StepBuilder& builder, NodeId id, const Reduce& op, ReducedAxes axes) {
  const Node& node = builder.graph.nodes[id];
  const TensorType& output = builder.graph.type(node.output());
  const QuantizedMean mean = QuantizedMean::of(op.kind, builder.graph.type(node.inputs[0]), output);
  Rescale rescale = mean.rescale;
  rescale.factor = static_cast<float>(std::ldexp(rescale.multiplier, rescale.shift - 31));
  const ElementOp finish = sum_op(
      builder.context,
      {DataType::Int32, 255.0 * static_cast<double>(axes.length), {-mean.offset}, {rescale}, Rounding::FixedPoint},
      output);
  const size_t input = builder.operand(node.inputs[0]);
  const Reducer reduce(builder, ReduceKind::Sum, builder.graph.type(node.inputs[0]).element, axes);
  const Slot sums = builder.shared_scratch(output.size() * 4);
  return builder.finish({id}, "reduce", [=](const Worker& worker) {
    reduce(worker, worker.input(input), worker.shared(sums));
    finish.apply(worker, {0, axes.outer * axes.inner, {0, 1}}, worker.shared(sums), 1, worker.output(), 1);
  });
}

/// ONNX's rule, to the bit. CpuRef sums values that were each rounded to a float, so an integer sum places its result
/// only within a narrow band. That nearly always settles the output; where it does not, the values are summed again.
Step real_valued_step(StepBuilder& builder, NodeId id, ReduceKind kind, ReducedAxes axes) {
  const Node& node = builder.graph.nodes[id];
  const DataType element = builder.graph.type(node.inputs[0]).element;
  const Quantizer from = Quantizer::of(builder.graph.type(node.inputs[0]));
  const Quantizer to = Quantizer::of(builder.graph.type(node.output()));
  const auto length = static_cast<double>(axes.length);
  const double divisor = kind == ReduceKind::Mean ? length : 1;
  const double band = length * (256.0 + std::abs(from.zero_point)) * std::abs(from.scale) * 0x1p-23;
  const auto stored = [=](double total) {
    return to.stored(static_cast<float>(total / divisor), Rounding::NearestEven);
  };
  const size_t input = builder.operand(node.inputs[0]);
  const Reducer reduce(builder, ReduceKind::Sum, element, axes);
  const Slot sums = builder.shared_scratch(axes.outer * axes.inner * 4);
  return builder.finish({id}, "reduce", [=](const Worker& worker) {
    reduce(worker, worker.input(input), worker.shared(sums));
    for (int64_t i = 0; i < axes.outer * axes.inner; ++i) {
      double total = (worker.shared<int32_t>(sums)[i] - length * from.zero_point) * from.scale;
      if (stored(total - band) != stored(total + band)) {
        const std::byte* value = worker.input(input) + i / axes.inner * axes.length * axes.inner + i % axes.inner;
        total = 0;
        for (int64_t k = 0; k < axes.length; ++k, value += axes.inner) {
          total += from.real(element == DataType::Int8 ? static_cast<int8_t>(*value) : static_cast<int32_t>(*value));
        }
      }
      worker.output()[i] = static_cast<std::byte>(stored(total));
    }
  });
}

}  // namespace

std::optional<ReducedAxes> ReducedAxes::of(const Shape& shape, std::span<const int> axes) {
  ReducedAxes result;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 1) continue;
    if (std::ranges::count(axes, axis) == 0) {
      (result.length == 1 ? result.outer : result.inner) *= shape[axis];
    } else if (result.inner == 1) {
      result.length *= shape[axis];
    } else {
      return std::nullopt;
    }
  }
  return result;
}

Reducer::Reducer(StepBuilder& builder, ReduceKind kind, DataType element, ReducedAxes axes)
    : axes_(axes),
      size_(bytes_of(element)),
      kernel_(builder.kernels.reduce(kind, element, axes.inner > 1)),
      combine_(builder.kernels.reduce(kind, size_ == 1 ? DataType::Int32 : element, true)) {
  const double cycles = static_cast<double>(axes.size()) / 6 + static_cast<double>(axes.outer) * 20;
  const int64_t strip = 4 * int64_t{builder.kernels.lanes};
  if (axes.inner > 1 && axes.inner < 4 * strip && axes.length >= 16 * strip)
    fold_ = strip / std::gcd(axes.inner, strip);
  if (axes.inner > 1 && axes.outer == 1) parts_ = builder.task_count(cycles, axes.length / fold_);
  if (fold_ == 1 && parts_ == 1) tasks_ = builder.task_count(cycles, axes.outer);
  partial_ = builder.shared_scratch(fold_ > 1 || parts_ > 1 ? (parts_ * fold_ + 1) * axes.inner * 4 : 0);
}

void Reducer::operator()(const Worker& caller, const void* values, void* results) const {
  caller.in_parallel(tasks_, [&](const Worker& worker, int64_t task) {
    const Range outer = part_of(axes_.outer, tasks_, task);
    const auto* x = static_cast<const std::byte*>(values) + outer.begin * axes_.length * axes_.inner * size_;
    auto* out = static_cast<std::byte*>(results) + outer.begin * axes_.inner * 4;
    if (axes_.inner == 1)
      return kernel_({.x = {x, axes_.length}, .out = {out, 1}, .rows = outer.size(), .columns = axes_.length}, {});
    for (int64_t i = 0; i < outer.size(); ++i, x += axes_.length * axes_.inner * size_, out += axes_.inner * 4) {
      if (fold_ > 1 || parts_ > 1) {
        reduce_in_parts(worker, x, out);
      } else {
        kernel_({.x = {x, axes_.inner}, .out = {out}, .rows = axes_.length, .columns = axes_.inner}, {});
      }
    }
  });
}

void Reducer::reduce_in_parts(const Worker& caller, const std::byte* values, std::byte* results) const {
  const int64_t row = fold_ * axes_.inner;
  const int64_t rows = axes_.length / fold_;
  std::byte* partial = caller.shared(partial_);
  caller.in_parallel(parts_, [&](const Worker&, int64_t part) {
    const Range mine = part_of(rows, parts_, part);
    kernel_({.x = {values + mine.begin * row * size_, row},
             .out = {partial + part * row * 4},
             .rows = mine.size(),
             .columns = row},
            {});
  });
  const int64_t left = axes_.length % fold_;
  kernel_({.x = {values + rows * row * size_, axes_.inner},
           .out = {partial + parts_ * row * 4},
           .rows = left,
           .columns = axes_.inner},
          {});
  combine_({.x = {partial, axes_.inner},
            .out = {results},
            .rows = parts_ * fold_ + (left > 0 ? 1 : 0),
            .columns = axes_.inner},
           {});
}

Refusal check_reduce(const Context& context, const Node& node) {
  const Reduce op = reduce_of(node);
  const TensorType& input = context.graph.type(node.inputs[0]);
  const std::optional<ReducedAxes> axes = ReducedAxes::of(input.shape, op.axes);
  if (!axes) return "the axes are not neighbours";
  if (op.kind == ReduceKind::Product) return "there is no kernel for a product";
  if (input.element == DataType::Float32) return std::nullopt;
  if (!is_8_bit(input.element) || !is_quantized(input) || !adds_up(op.kind)) {
    return fmt::format("there is no kernel for {} of {}", op.name(), input.element);
  }
  if (context.exact && op.rounding == Rounding::NearestEven && !is_8_bit(context.graph.type(node.output()).element)) {
    return "exact mode needs CpuRef's order of summing";
  }
  return axes->length < (1 << 21) ? Refusal() : "the sums could be too large";
}

bool is_global_average(const Context& context, const Node& node) {
  const auto* pool = node.op.as<Pool>();
  if (pool == nullptr || pool->kind != PoolKind::Average || pool->window.size() != 2) return false;
  const TensorType& input = context.graph.type(node.inputs[0]);
  const TensorType& output = context.graph.type(node.output());
  for (size_t i = 0; i < 2; ++i) {
    const WindowAxis& axis = pool->window[i];
    if (axis != WindowAxis{input.shape[i + 1], axis.stride}) return false;
  }
  const bool same = pool->rounding == Rounding::NearestEven || ElementType(input) == ElementType(output);
  return pool->clamp.is_open() && (!is_quantized(input) || (same && !context.exact)) && !check_reduce(context, node);
}

Step make_reduce_step(StepBuilder& builder, NodeId id) {
  const Node& node = builder.graph.nodes[id];
  const Reduce op = reduce_of(node);
  const TensorType& input = builder.graph.type(node.inputs[0]);
  const ReducedAxes axes = *ReducedAxes::of(input.shape, op.axes);
  if (input.element == DataType::Float32) return float_step(builder, id, op.kind, axes);
  const bool to_the_bit = builder.context.exact && op.rounding == Rounding::NearestEven;
  return to_the_bit ? real_valued_step(builder, id, op.kind, axes) : quantized_step(builder, id, op, axes);
}

}  // namespace edgewise::cpu_acc
