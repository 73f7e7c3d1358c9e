#include "ops/pool.h"

#include "backends/gpu_acc/kernels/teams.h"
#include "backends/gpu_acc/kernels/values.h"

namespace edgewise::gpu_acc {
namespace {

/// From a total in which the counted padding stands as zero points, to the stored average.
std::string average_of(KernelWriter& kernel, const Pool& op, const TensorType& input, const TensorType& output,
                       std::string_view total, std::string_view divisor) {
  if (is_float(input.element) || op.rounding == Rounding::NearestEven) {
    const std::string mean = fmt::format("convert_float4({}) / (float){}", total, divisor);
    return from_real(kernel, real_of(kernel, mean, input), output, op.clamp, op.rounding);
  }
  return from_steps(kernel, fmt::format("select({0} - {1} / 2, {0} + {1} / 2, {0} > 0) / {1}", total, divisor),
                    {1, 0, stored_range(output, op.clamp, op.rounding)});
}

bool covers_image(const Window& window, const Shape& input) {
  const auto covers = [](const WindowAxis& axis, int64_t length) {
    return axis.size == length && axis.dilation == 1 && axis.pad_before == 0 && axis.pad_after == 0;
  };
  return covers(window[0], input[1]) && covers(window[1], input[2]);
}

void count_divisor(KernelWriter& kernel, const Pool& op) {
  const auto counted = [&](int axis, int side) {
    return op.counted_padding.empty() ? 0 : std::min<int64_t>(op.counted_padding[axis][side], 1 << 30);
  };
  kernel.integers(
      {{"above", counted(0, 0)}, {"below", counted(0, 1)}, {"before", counted(1, 0)}, {"after", counted(1, 1)}});
  kernel.add(R"(
    int rows = 0, columns = 0;
    for (int ky = 0, y = top; ky < size_y; ++ky, y += dilation_y) rows += y >= -above && y < height + below;
    for (int kx = 0, x = left; kx < size_x; ++kx, x += dilation_x) columns += x >= -before && x < width + after;
    const int divisor = max(rows * columns, 1);)");
}

/// A body that stores the maximum before any clamp, or the finished average.
KernelWriter sliding_pool(Recorder& recorder, const Pool& op, const DeviceTensor& x, const TensorType& input,
                          const TensorType& output) {
  const bool floats = is_float(input.element);
  const bool average = op.kind == PoolKind::Average;
  KernelWriter kernel("pool", output.shape, floats);
  kernel.input("source", x, recorder.repeated_reading(x));
  add_window(kernel, op.window, x);
  kernel.integers({{"out_height", output.shape[1]}, {"out_width", output.shape[2]}});
  kernel.define("FIRST", average ? "0" : floats ? "-INFINITY" : "INT_MIN");
  kernel.define("gather(a, b)", average ? "a + b" : floats ? "larger(a, b)" : "max(a, b)");
  kernel.start_per_slice();
  kernel.add(R"(
    const int line = pixel / out_width, image = line / out_height;
    const int top = (line - image * out_height) * stride_y - pad_y, left = (pixel - line * out_width) * stride_x - pad_x;
    VALUE total = (VALUE)(FIRST);
    int taps = 0;
    for (int ky = 0, y = top; ky < size_y; ++ky, y += dilation_y) {
      if (y < 0 || y >= height) continue;
      for (int kx = 0, x = left; kx < size_x; ++kx, x += dilation_x) {
        if (x < 0 || x >= width) continue;
        total = gather(total, read_source(((image * height + y) * width + x) * in_slices + slice));
        ++taps;
      }
    })");
  if (average) {
    count_divisor(kernel, op);
    if (!floats)
      kernel.add(fmt::format("total += (divisor - taps) * {};", kernel.integer(input.quantization.zero_point())));
    kernel.add(fmt::format("total = {};", average_of(kernel, op, input, output, "total", "divisor")));
  }
  kernel.add("store(pixel, slice, total);");
  return kernel;
}

}  // namespace

Refusal check_pool(const CompileContext& context, const Node& node) {
  const Pool& op = *node.op.as<Pool>();
  if (Refusal refusal = check_window(op.window)) return refusal;
  if (Refusal refusal = check_float_or_8_bit(context, node)) return refusal;
  const TensorType& input = context.graph.type(node.inputs[0]);
  if (is_float(input.element) || op.rounding != Rounding::NearestEven) return std::nullopt;
  if (op.kind == PoolKind::Average) return check_inexact(context, node);
  if (ElementType(input) == context.graph.type(node.output()) && input.quantization.scale() > 0) return std::nullopt;
  return "there is no GPU kernel for a MaxPool with a changing or negative scale";
}

KernelWriter write_pool(Recorder& recorder, const Node& node) {
  const Pool& op = *node.op.as<Pool>();
  const TensorType& input = recorder.graph.type(node.inputs[0]);
  const TensorType& output = recorder.graph.type(node.output());
  const DeviceTensor x = recorder.tensor(node.inputs[0]);
  const bool floats = is_float(input.element);
  const bool is_global = covers_image(op.window, input.shape);
  KernelWriter kernel =
      is_global ? reduction(recorder, x, {1, 2}, op.kind == PoolKind::Max ? ReduceKind::Max : ReduceKind::Sum)
                : sliding_pool(recorder, op, x, input, output);
  if (op.kind == PoolKind::Max) {
    kernel.then(floats, floats
                            ? limited(kernel, kernel.result, op.clamp)
                            : from_steps(kernel, kernel.result, {1, 0, stored_range(output, op.clamp, op.rounding)}));
  } else if (is_global) {
    const std::string divisor = kernel.integer(input.shape[1] * input.shape[2]);
    kernel.then(floats, average_of(kernel, op, input, output, kernel.result, divisor));
  }
  return kernel;
}

}  // namespace edgewise::gpu_acc
