#include "ops/checks.h"

namespace edgewise {

void require_axis(int axis, const TensorType& type) {
  require(axis >= 0 && axis < type.rank(), "axis {} is out of range for {}", axis, type);
}

void require_axes(const std::vector<int>& axes, const TensorType& type) {
  for (size_t i = 0; i < axes.size(); ++i) {
    require_axis(axes[i], type);
    require(i == 0 || axes[i - 1] < axes[i], "axis {} is repeated or out of order", axes[i]);
  }
}

void require_shape(std::string_view role, const TensorType& type, const Shape& shape) {
  require(type.shape == shape, "the {} should have shape {}, not {}", role, Dims{shape}, Dims{type.shape});
}

void require_type(bool supported, std::string_view op, const TensorType& type) {
  const char* how = type.quantization.per_axis() ? "per-axis quantised " : is_quantized(type) ? "quantised " : "";
  require_supported(supported, "{} does not support {}{} values", op, how, type.element);
}

void require_arithmetic(std::string_view op, const TensorType& type) {
  const bool fits_int32 = size_of(type.element) <= 2 || type.element == DataType::Int32;
  const bool storage_only = type.element == DataType::Float16 || type.element == DataType::Complex64;
  require_type(is_quantized(type) ? fits_int32 && !type.quantization.per_axis() : !storage_only, op, type);
}

ElementType arithmetic_output(std::string_view op, const Inference& inference, const TensorType& input) {
  require_arithmetic(op, input);
  ElementType output = inference.requested_or(input);
  require_arithmetic(op, output.with_shape({}));
  require(is_quantized(input) ? !output.quantization.empty() : output.element == input.element,
          "{} cannot turn {}{} values into {}{} ones", op, is_quantized(input) ? "quantised " : "", input.element,
          output.quantization.empty() ? "plain " : "quantised ", output.element);
  return output;
}

ElementType copied_output(const Inference& inference, const ElementType& moved) {
  ElementType output = inference.requested_or(moved);
  require(output.element == moved.element, "{} values cannot be copied as {}", moved.element, output.element);
  return output;
}

}  // namespace edgewise
