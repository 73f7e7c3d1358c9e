#include "ops/cum_sum.h"

#include <cmath>
#include <functional>
#include <limits>

#include "graph/tracing.h"
#include "ops/checks.h"

namespace edgewise {
namespace {

/// `walk` gives the axis and the direction. Each line's total starts as `neutral`.
template <typename T, typename Total, typename Combine>
void accumulate_lines(const CumSum& walk, const Operands& operands, Total neutral, Combine combine) {
  const Tensor& input = operands.input(0);
  const int64_t length = input.shape()[walk.axis];
  const int64_t inner = product(input.shape(), walk.axis + 1, input.rank());
  for (int64_t line = 0; line < input.size() / length; ++line) {
    Total total = neutral;
    for (int64_t step = 0; step < length; ++step) {
      const int64_t at = (line / inner * length + (walk.reverse ? length - 1 - step : step)) * inner + line % inner;
      const Total before = total;
      total = combine(total, input.data<T>()[at]);
      operands.output().data<T>()[at] = static_cast<T>(walk.exclusive ? before : total);
    }
  }
}

/// Signed integers are taken as unsigned ones, which wrap to the same bits.
template <typename Combine>
void accumulate_any_type(const CumSum& walk, const Operands& operands, uint32_t neutral, Combine combine) {
  const DataType type = operands.input(0).element();
  if (type == DataType::Float32) return accumulate_lines<float>(walk, operands, static_cast<float>(neutral), combine);
  if (type == DataType::Float64) return accumulate_lines<double>(walk, operands, static_cast<double>(neutral), combine);
  if (size_of(type) == 4) return accumulate_lines<uint32_t>(walk, operands, neutral, combine);
  accumulate_lines<uint64_t>(walk, operands, uint64_t{neutral}, combine);
}

void declare_totals(Inference& inference, int axis) {
  const TensorType& input = inference.input(0);
  require_axis(axis, input);
  require_supported(is_real(input.element) || (is_integer(input.element) && size_of(input.element) >= 4),
                    "running totals of {} values are not supported", input.element);
  inference.add_output(input.shape, input.element);
}

/// log(exp(a) + exp(b))
double log_add_exp(double a, double b) {
  if (a == b && std::isinf(a)) return a;
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

}  // namespace

void CumSum::infer(Inference& inference) const { declare_totals(inference, axis); }

void CumSum::trace(Tracing& tracing) const { tracing.keep_shape(); }

void CumSum::run(const Operands& operands) const { accumulate_any_type(*this, operands, 0, std::plus<>()); }

void CumProduct::infer(Inference& inference) const { declare_totals(inference, axis); }

void CumProduct::trace(Tracing& tracing) const { tracing.keep_shape(); }

void CumProduct::run(const Operands& operands) const {
  accumulate_any_type({axis, exclusive, reverse}, operands, 1, std::multiplies<>());
}

void LogCumSumExp::infer(Inference& inference) const {
  require_type(is_real(inference.input(0).element), kName, inference.input(0));
  declare_totals(inference, axis);
}

void LogCumSumExp::trace(Tracing& tracing) const { tracing.keep_shape(); }

void LogCumSumExp::run(const Operands& operands) const {
  constexpr double kLogOfZero = -std::numeric_limits<double>::infinity();
  if (operands.input(0).element() == DataType::Float32) {
    accumulate_lines<float>({axis}, operands, kLogOfZero, log_add_exp);
  } else {
    accumulate_lines<double>({axis}, operands, kLogOfZero, log_add_exp);
  }
}

}  // namespace edgewise
