#include "ops/resize.h"

#include "backends/gpu_acc/kernels/remap.h"
#include "backends/gpu_acc/kernels/values.h"

namespace edgewise::gpu_acc {
namespace {

KernelWriter nearest(Recorder& recorder, const Node& node, const Resize& op, const DeviceTensor& x) {
  std::vector<AxisSource> sources;
  for (int axis = 0; axis < std::ssize(x.shape); ++axis) sources.push_back(AxisSource::counting(axis, x.shape[axis]));
  for (const ResizeAxis& axis : op.axes) sources[axis.axis].positions = axis.sources;
  return remapping(recorder, node, x, sources);
}

/// Along one axis or two neighbours, before the channels. The result is the weighted sum of the values less `offset`.
KernelWriter interpolating(Recorder& recorder, const Resize& op, const DeviceTensor& x, int32_t offset) {
  const ResizeAxis& along = op.axes.back();
  const ResizeAxis down = op.axes.size() == 2 ? op.axes.front() : ResizeAxis{.sources = {0}, .weights = {1}};
  Shape shape = x.shape;
  for (const ResizeAxis& axis : op.axes) shape[axis.axis] = axis.output_length();
  KernelWriter kernel("resize", shape, true);
  kernel.input("x", x, recorder.repeated_reading(x));
  kernel.input("rows", recorder.table(down.sources));
  kernel.input("row_weights", recorder.table(down.weights));
  kernel.input("columns", recorder.table(along.sources));
  kernel.input("column_weights", recorder.table(along.weights));
  kernel.integers({{"height", op.axes.size() == 2 ? x.shape[down.axis] : 1},
                   {"width", x.shape[along.axis]},
                   {"out_height", down.output_length()},
                   {"out_width", along.output_length()},
                   {"taps_y", down.taps},
                   {"taps_x", along.taps},
                   {"inner", product(shape, along.axis + 1, static_cast<int>(shape.size()) - 1)},
                   {"offset", offset}});
  kernel.start_per_slice();
  kernel.add(R"(
    const int place = pixel / inner, line = place / out_width, image = line / out_height;
    const int first_y = (line - image * out_height) * taps_y, first_x = (place - line * out_width) * taps_x;
    float4 total = (float4)(0);
    for (int i = first_y; i < first_y + taps_y; ++i) {
      for (int j = first_x; j < first_x + taps_x; ++j) {
        const int source = ((image * height + element_rows(i)) * width + element_columns(j) - place) * inner + pixel;
        const float weight = element_row_weights(i) * element_column_weights(j);
        total += (convert_float4(read_x(source * slices + slice)) - (float)offset) * weight;
      }
    }
    store(pixel, slice, total);)");
  return kernel;
}

}  // namespace

Refusal check_resize(const CompileContext& context, const Node& node) {
  const Resize& op = *node.op.as<Resize>();
  if (op.interpolation == Interpolation::Nearest) return std::nullopt;
  if (op.axes.empty() || op.axes.back().axis - op.axes.front().axis > 1)
    return "the GPU interpolates only along one axis, or two neighbours";
  if (Refusal refusal = check_float_or_8_bit(context, node)) return refusal;
  return check_inexact(context, node);
}

KernelWriter write_resize(Recorder& recorder, const Node& node) {
  const Resize& op = *node.op.as<Resize>();
  const TensorType& input = recorder.graph.type(node.inputs[0]);
  const TensorType& output = recorder.graph.type(node.output());
  DeviceTensor x = recorder.tensor(node.inputs[0]);
  if (op.interpolation == Interpolation::Nearest) return nearest(recorder, node, op, x);

  // A channels-first image goes through a layout with one channel.
  const bool resizes_channels = op.axes.back().axis + 1 == input.rank();
  if (resizes_channels) {
    Shape shape = x.shape;
    shape.push_back(1);
    x = recorder.emit(reshaping(x, shape), x.element);
  }
  const bool by_real_values = op.rounding == Rounding::NearestEven;
  KernelWriter kernel = interpolating(recorder, op, x, by_real_values ? input.quantization.zero_point() : 0);
  if (is_quantized(input) && by_real_values) {
    const std::string real = fmt::format("{} * {}", kernel.result, kernel.real(input.quantization.scale()));
    kernel.then(false, from_real(kernel, real, output, {}, op.rounding));
  } else if (is_quantized(input)) {
    kernel.then(false, from_steps(kernel, fmt::format("whole(round({}))", kernel.result),
                                  {1, 0, stored_range(output, {}, op.rounding)}));
  }
  if (!resizes_channels) return kernel;
  return reshaping(recorder.emit(std::move(kernel), recorder.storage_of(output.element)), output.shape);
}

}  // namespace edgewise::gpu_acc
