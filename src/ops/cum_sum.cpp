#include "ops/cum_sum.h"

#include "ops/checks.h"

namespace edgewise {
namespace {

template <typename T>
void accumulate(const CumSum& op, const Tensor& input, Tensor& output) {
  const int64_t length = input.shape()[op.axis];
  const int64_t inner = product(input.shape(), op.axis + 1, input.rank());
  for (int64_t line = 0; line < input.size() / length; ++line) {
    T sum = 0;
    for (int64_t step = 0; step < length; ++step) {
      const int64_t at = (line / inner * length + (op.reverse ? length - 1 - step : step)) * inner + line % inner;
      const T before = sum;
      sum += input.data<T>()[at];
      output.data<T>()[at] = op.exclusive ? before : sum;
    }
  }
}

using Kernel = void (*)(const CumSum&, const Tensor&, Tensor&);

/// Signed integers are summed as unsigned ones, which wrap to the same bits.
Kernel kernel_for(DataType type) {
  if (type == DataType::Float32) return accumulate<float>;
  if (type == DataType::Float64) return accumulate<double>;
  require_supported(is_integer(type) && size_of(type) >= 4, "running sums of {} values are not supported", type);
  return size_of(type) == 4 ? accumulate<uint32_t> : accumulate<uint64_t>;
}

}  // namespace

void CumSum::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  require_axis(axis, input);
  kernel_for(input.element);
  inference.add_output(input.shape, input.element);
}

void CumSum::run(const Operands& operands) const {
  kernel_for(operands.input(0).element())(*this, operands.input(0), operands.output());
}

}  // namespace edgewise
