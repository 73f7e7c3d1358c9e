// Reductions, and the operators that rescale each lane by its own statistics.
#include "backends/gpu_acc/kernels/teams.h"
#include "backends/gpu_acc/kernels/values.h"
#include "ops/normalize.h"
#include "ops/quantized_mean.h"
#include "ops/softmax.h"

namespace edgewise::gpu_acc {

namespace {

bool sums_indices(const Graph& graph, const Node& node) {
  const TensorType& input = graph.type(node.inputs[0]);
  return node.op.as<Reduce>()->kind == ReduceKind::Sum && !is_quantized(input) &&
         is_one_of(input.element, {DataType::Int32, DataType::Int64});
}

}  // namespace

Refusal check_reduce(const CompileContext& context, const Node& node) {
  if (sums_indices(context.graph, node)) return std::nullopt;
  if (Refusal refusal = check_float_or_8_bit(context, node)) return refusal;
  const Reduce& op = *node.op.as<Reduce>();
  const TensorType& input = context.graph.type(node.inputs[0]);
  const TensorType& output = context.graph.type(node.output());
  if (is_float(input.element)) return std::nullopt;
  if (op.kind == ReduceKind::Product) return "there is no GPU kernel for a quantised Product";
  if (op.kind == ReduceKind::Min || op.kind == ReduceKind::Max) {
    if (ElementType(input) == output && input.quantization.scale() > 0) return std::nullopt;
    return fmt::format("there is no GPU kernel for a {} with a changing or negative scale", op.name());
  }
  if (input.size() / output.size() > INT32_MAX / 256) return "the sum could overflow the GPU's 32-bit integers";
  return op.rounding == Rounding::NearestEven ? check_inexact(context, node) : Refusal();
}

KernelWriter write_reduce(Recorder& recorder, const Node& node) {
  const Reduce& op = *node.op.as<Reduce>();
  const TensorType& input = recorder.graph.type(node.inputs[0]);
  const TensorType& output = recorder.graph.type(node.output());
  KernelWriter kernel = reduction(recorder, recorder.tensor(node.inputs[0]), op.axes, op.kind);
  if ((op.kind != ReduceKind::Sum && op.kind != ReduceKind::Mean) || sums_indices(recorder.graph, node)) return kernel;
  const auto divisor = static_cast<float>(op.kind == ReduceKind::Mean ? input.size() / output.size() : 1);
  if (is_float(input.element)) {
    kernel.then(true, fmt::format("{} / {}", kernel.result, kernel.real(divisor)));
    return kernel;
  }
  const QuantizedMean recipe = QuantizedMean::of(op.kind, input, output);
  const std::string steps = fmt::format("{} - {}", kernel.result, kernel.integer(recipe.offset));
  if (op.rounding == Rounding::NearestEven) {
    const std::string real =
        fmt::format("convert_float4({}) * {}", steps, kernel.real(input.quantization.scale() / divisor));
    kernel.then(false, from_real(kernel, real, output, {}, op.rounding));
  } else {
    kernel.then(false, from_steps(kernel, rescaled(kernel, steps, recipe.rescale), recipe.output));
  }
  return kernel;
}

Refusal check_softmax(const CompileContext& context, const Node& node) {
  if (Refusal refusal = check_float_or_8_bit(context, node)) return refusal;
  return check_inexact(context, node);
}

KernelWriter write_softmax(Recorder& recorder, const Node& node) {
  const Softmax& op = *node.op.as<Softmax>();
  const TensorType& output = recorder.graph.type(node.output());
  KernelWriter kernel("softmax", output.shape, true);
  Lanes lanes(kernel, recorder.traits, recorder.tensor(node.inputs[0]), op.axis, op.axis, true);
  // The factor's sign comes first, which is exact, so that the peak is the largest value. A zero point cancels.
  const float factor = op.beta * recorder.graph.type(node.inputs[0]).quantization.scale();
  kernel.define("logit", fmt::format("(here * {})", kernel.real(factor < 0 ? -1 : 1)));
  kernel.define("exponent", fmt::format("((logit - peak) * {})", kernel.real(std::abs(factor))));
  lanes.fold("peak", ReduceKind::Max, "logit");
  lanes.fold("total", ReduceKind::Sum, "exp(exponent)");
  kernel.add(op.logarithm ? "total = log(total);" : "total = 1.0f / total;");
  lanes.store_each(op.logarithm ? "exponent - total" : "exp(exponent) * total");
  kernel.then(is_float(output.element), from_real(kernel, kernel.result, output, {}, op.rounding));
  return kernel;
}

Refusal check_normalize(const CompileContext& /*context*/, const Node& node) {
  const std::vector<int>& axes = node.op.as<Normalize>()->axes;
  if (!axes.empty() && axes.back() - axes.front() + 1 == std::ssize(axes)) return std::nullopt;
  return "there is no GPU kernel for normalising over axes that are not neighbours";
}

KernelWriter write_normalize(Recorder& recorder, const Node& node) {
  const Normalize& op = *node.op.as<Normalize>();
  const DeviceTensor x = recorder.tensor(node.inputs[0]);
  KernelWriter kernel("normalize", x.shape, true);
  Lanes lanes(kernel, recorder.traits, x, op.axes.front(), op.axes.back(), true);
  kernel.define("population", kernel.real(static_cast<float>(product(x.shape, op.axes.front(), op.axes.back() + 1))));
  kernel.define("epsilon", kernel.real(op.epsilon));
  kernel.add("float4 mean = (float4)(0);");
  if (op.subtract_mean) {
    // The second step makes the mean of equal values exact.
    lanes.fold("total", ReduceKind::Sum, "here");
    kernel.add("mean = total / population;");
    lanes.fold("remainder_of_total", ReduceKind::Sum, "(here - mean)");
    kernel.add("mean += remainder_of_total / population;");
  }
  lanes.fold("squares", ReduceKind::Sum, "(here - mean) * (here - mean)");
  kernel.add("const float4 gain = rsqrt(squares / population + epsilon);");
  lanes.store_each("(here - mean) * gain");
  for (const auto& [index, sign] : {std::pair(1, '*'), std::pair(2, '+')}) {
    if (node.input(index) == kNoTensor) continue;
    kernel.then(true, fmt::format("{} {} {}", kernel.result, sign,
                                  broadcast_slice(kernel, recorder.tensor(node.input(index)))));
  }
  return kernel;
}

}  // namespace edgewise::gpu_acc
