// The product of two computed matrices. A work item takes four rows by one slice of columns. It sums in
// runs of 64 products, since attention adds thousands of one sign, and their rounding errors would pile up.
#include "backends/gpu_acc/kernels/linear.h"
#include "ops/strided.h"

namespace edgewise::gpu_acc {
namespace {

/// For each matrix of the output, the number of the operand's.
std::vector<int32_t> matrix_numbers(const DeviceTensor& operand, const Shape& output) {
  const std::span<const int64_t> batch(output.data(), output.size() - 2);
  Shape matrices = operand.shape;
  std::fill(matrices.end() - 2, matrices.end(), 1);
  const Index strides = broadcast_strides(matrices, static_cast<int>(output.size()));
  std::vector<int32_t> numbers(product(batch));
  for (int64_t i = 0; i < std::ssize(numbers); ++i) {
    const Index position = coordinates_of(i, batch);
    for (size_t axis = 0; axis < batch.size(); ++axis)
      numbers[i] += static_cast<int32_t>(position[axis] * strides[axis]);
  }
  return numbers;
}

}  // namespace

Refusal check_matmul(const CompileContext& context, const Node& node) {
  const Graph& graph = context.graph;
  return check_products(graph.type(node.inputs[0]), graph.type(node.inputs[1]), graph.type(node.output()));
}

KernelWriter write_matmul(Recorder& recorder, const Node& node) {
  const MatMul& op = *node.op.as<MatMul>();
  const TensorType& a_type = recorder.graph.type(node.inputs[0]);
  const TensorType& b_type = recorder.graph.type(node.inputs[1]);
  const TensorType& output = recorder.graph.type(node.output());
  const DeviceTensor a = recorder.tensor(node.inputs[0]);
  const DeviceTensor b = recorder.tensor(node.inputs[1]);
  const bool floats = is_float(a.element);
  const int64_t rows = output.shape[output.rank() - 2];
  const Tile tile{4, 4};  // Here the columns number the slices of a block of b.

  KernelWriter kernel("matmul", output.shape, floats);
  kernel.grid = {{slices_of(output.shape), divide_up(rows, tile.rows), pixels_of(output.shape) / rows}};
  kernel.input("a", a, recorder.repeated_reading(a));
  kernel.input("b", b, recorder.repeated_reading(b));
  kernel.input("a_matrices", recorder.table(matrix_numbers(a, output.shape)));
  kernel.input("b_matrices", recorder.table(matrix_numbers(b, output.shape)));
  kernel.integers({{"rows", rows},
                   {"depth", a.channels()},
                   {"span", a.slices()},
                   {"b_size", b.shape[b.shape.size() - 2] * b.slices()}});
  kernel.add(R"(
    const int slice = get_global_id(0), first = get_global_id(1) * 4, matrix = get_global_id(2);
    if (slice >= slices || first >= rows) return;
    const int a_start$r = (element_a_matrices(matrix) * rows + min(first + $r, rows - 1)) * span;
    const int b_start = element_b_matrices(matrix) * b_size;
    VALUE sum$r = (VALUE)(0), earlier$r = (VALUE)(0);
    for (int s = 0; s < span; ++s) {
      VALUE in$r = read_a(a_start$r + s);)",
             tile);
  kernel.add(op.transpose_b ? R"(
      const VALUE column$c = read_b(b_start + min(4 * slice + $c, channels - 1) * span + s);
      VALUE w$c = (VALUE)(column0.s$c, column1.s$c, column2.s$c, column3.s$c);)"
                            : "VALUE w$c = read_b(b_start + min(4 * s + $c, depth - 1) * slices + slice);",
             tile);
  if (floats) {
    // Past the depth, a has zeros and b repeats its last row, which may be infinite.
    if (!op.transpose_b) kernel.add("if (4 * s + $c >= depth) w$c = (VALUE)(0);", tile);
  } else {
    kernel.integers({{"a_zero", a_type.quantization.zero_point()}});
    kernel.input("b_zeros", zero_points_of(recorder, b_type.quantization, output.shape.back()));
    kernel.add("in$r = (in$r - a_zero) & live(s, depth);\nw$c -= read_b_zeros(slice);", tile);
  }
  kernel.add(R"(
      sum$r += in$r.s$c * w$c;
      if (s % 16 == 15) { earlier$r += sum$r; sum$r = (VALUE)(0); }
    }
    if (first + $r < rows) store(matrix * rows + first + $r, slice, earlier$r + sum$r);)",
             tile);
  finish_sums(recorder, kernel, a_type, b_type, output, {}, op.rounding);
  return kernel;
}

}  // namespace edgewise::gpu_acc
