#include "base/checked.h"
#include "graph/tracing.h"
#include "ops/checks.h"
#include "ops/dot.h"
#include "ops/elements.h"
#include "ops/linear.h"
#include "ops/strided.h"

namespace edgewise {
namespace {

/// One row of a product: `depth` values of the first operand times the whole second one.
template <typename T>
void multiply_row(const T* a, const T* b, bool transpose_b, int64_t depth, int64_t columns, T* sums) {
  if (transpose_b) {
    for (int64_t n = 0; n < columns; ++n) sums[n] = dot(a, b + n * depth, depth);
    return;
  }
  std::fill_n(sums, columns, T{0});
  for (int64_t k = 0; k < depth; ++k) {
    for (int64_t n = 0; n < columns; ++n) sums[n] += a[k] * b[k * columns + n];
  }
}

/// Calls `visit(a offset, b offset, output offset)` for each row of the output.
void for_each_row(const Operands& operands, FunctionRef<void(int64_t, int64_t, int64_t)> visit) {
  const Shape& shape = operands.output().shape();
  const int rank = operands.output().rank();
  Index b_strides = broadcast_strides(operands.input(1).shape(), rank);
  b_strides[rank - 2] = 0;
  const StridedWalk walk({shape.data(), shape.size() - 1},
                         {broadcast_strides(operands.input(0).shape(), rank), b_strides, strides_of(shape)});
  const StridedWalk::Offsets& steps = walk.row.steps;
  walk.for_each_row([&](const StridedWalk::Offsets& at) {
    for (int64_t i = 0; i < walk.row.length; ++i)
      visit(at[0] + i * steps[0], at[1] + i * steps[1], at[2] + i * steps[2]);
  });
}

template <typename Real>
void run_floats(const MatMul& op, const Operands& operands) {
  for_each_row(operands, [&](int64_t a, int64_t b, int64_t output) {
    multiply_row(operands.input(0).data<Real>() + a, operands.input(1).data<Real>() + b, op.transpose_b,
                 operands.input(0).shape().back(), operands.output().shape().back(),
                 operands.output().data<Real>() + output);
  });
}

/// Stored values less their zero points. Unsigned, so that products wrap.
void load_steps(const Tensor& tensor, uint64_t* steps) {
  const Quantization& quantization = tensor.quantization();
  const AxisSplit split(tensor.shape(), quantization.axis);
  load_stored(tensor, {0, tensor.size()}, steps);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    steps[i] -= quantization.zero_point(quantization.per_axis() ? i / split.inner % split.length : 0);
  }
}

void run_integers(const MatMul& op, const Operands& operands) {
  const Tensor& a = operands.input(0);
  const Tensor& b = operands.input(1);
  Tensor& output = operands.output();
  const int64_t columns = output.shape().back();
  auto* a_steps = reinterpret_cast<uint64_t*>(operands.scratch);
  uint64_t* b_steps = a_steps + a.size();
  uint64_t* sums = b_steps + b.size();
  auto* rescales = reinterpret_cast<Rescale*>(sums + columns);
  load_steps(a, a_steps);
  load_steps(b, b_steps);
  const Quantizer quantizer = Quantizer::of(output.type());
  for (int64_t n = 0; n < columns; ++n) {
    rescales[n] = Rescale::of_sums(a.quantization().scale(), b.quantization().scale(n), quantizer.scale, op.rounding);
  }
  const bool wide = !is_8_bit(a.element());
  for_each_row(operands, [&](int64_t a_start, int64_t b_start, int64_t start) {
    multiply_row(a_steps + a_start, b_steps + b_start, op.transpose_b, a.shape().back(), columns, sums);
    for (int64_t n = 0; is_quantized(output.type()) && n < columns; ++n) {
      sums[n] = quantizer.from_steps(wide ? rescales[n].apply_wide(static_cast<int64_t>(sums[n]), op.rounding)
                                          : rescales[n].apply(static_cast<int32_t>(sums[n]), op.rounding));
    }
    save_stored(output, {start, columns}, sums);
  });
}

}  // namespace

void MatMul::infer(Inference& inference) const {
  const TensorType& a = inference.input(0);
  const TensorType& b = inference.input(1);
  const int column_axis = b.rank() - (transpose_b ? 2 : 1);
  require(a.rank() >= 2 && b.rank() >= 2 && a.shape.back() == b.shape[b.rank() - (transpose_b ? 1 : 2)],
          "{} cannot be multiplied by {}{}", a, b, transpose_b ? " transposed" : "");
  Shape shape = broadcast_shapes({a.shape.begin(), a.shape.end() - 2}, {b.shape.begin(), b.shape.end() - 2});
  shape.insert(shape.end(), {a.shape[a.rank() - 2], b.shape[column_axis]});

  const ElementType output = inference.requested_or(a);
  require_arithmetic(kName, a);
  require_arithmetic(kName, output.with_shape({}));
  require_type(!b.quantization.per_axis() || b.quantization.axis == column_axis, kName, b);
  const bool integers = is_integer(a.element) && is_integer(b.element) && is_integer(output.element);
  require_supported(integers || (is_real(a.element) && b.element == a.element && output.element == a.element),
                    "MatMul does not support {} times {} with {} output", a.element, b.element, output.element);
  if (integers)
    inference.scratch_bytes = (a.size() + b.size() + shape.back()) * sizeof(uint64_t) + shape.back() * sizeof(Rescale);
  inference.multiply_adds = checked_multiply(product(shape), a.shape.back());
  inference.add_output(std::move(shape), output);
}

void MatMul::trace(Tracing& tracing) const {
  const Extents a = tracing.shape(0);
  const Extents b = tracing.shape(1);
  Extents shape = broadcast_extents({a.begin(), a.end() - 2}, {b.begin(), b.end() - 2});
  shape.insert(shape.end(), {a[a.size() - 2], b[b.size() - (transpose_b ? 2 : 1)]});
  tracing.add_output(std::move(shape));
}

void MatMul::run(const Operands& operands) const {
  if (operands.input(0).element() == DataType::Float32) return run_floats<float>(*this, operands);
  if (operands.input(0).element() == DataType::Float64) return run_floats<double>(*this, operands);
  run_integers(*this, operands);
}

}  // namespace edgewise
