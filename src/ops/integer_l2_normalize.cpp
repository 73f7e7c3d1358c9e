#include "ops/integer_l2_normalize.h"

#include "micro/fixed_point.h"
#include "ops/checks.h"

namespace edgewise {
namespace {

template <typename T>
void normalize_rows(const Tensor& input, Tensor& output) {
  const int64_t depth = input.shape().back();
  const int32_t zero_point = input.quantization().zero_point();
  for (int64_t start = 0; start < input.size(); start += depth) {
    const std::span row(input.data<T>() + start, depth);
    int64_t squares = 0;
    for (const T value : row) squares += (value - zero_point) * (value - zero_point);
    int shift = 0;
    const int32_t multiplier = ew_inverse_sqrt(ew_saturate(squares, 32), &shift);
    std::ranges::transform(row, output.data<T>() + start, [&](T value) {
      // TFLite's two kernels bring in the factor of 128 at different points, and so round differently.
      const int32_t steps = std::is_signed_v<T> ? ew_rescale(value - zero_point, multiplier, shift + 7)
                                                : ew_rescale(128 * (value - zero_point), multiplier, shift);
      return static_cast<T>(ew_saturate(steps, 8) + output.quantization().zero_point());
    });
  }
}

}  // namespace

void IntegerL2Normalize::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  require_type(is_8_bit(input.element) && !input.quantization.per_axis() && input.rank() > 0, kName, input);
  inference.add_output(input.shape, {input.element, {{1.0F / 128}, {input.element == DataType::UInt8 ? 128 : 0}}});
}

void IntegerL2Normalize::run(const Operands& operands) const {
  const Tensor& input = operands.input(0);
  (input.element() == DataType::Int8 ? normalize_rows<int8_t> : normalize_rows<uint8_t>)(input, operands.output());
}

}  // namespace edgewise
