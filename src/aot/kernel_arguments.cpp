#include "aot/kernel_arguments.h"

#include "aot/c_text.h"

namespace edgewise::aot {

ew_format format_of(const TensorType& type, Clamp clamp, Rounding rounding) {
  require_supported(!type.quantization.per_axis(), "a computed tensor with a scale for each channel");
  if (type.element == DataType::Float32) return {.type = EW_FLOAT32};
  if (is_one_of(type.element, {DataType::Bool, DataType::UInt32}) || size_of(type.element) == 8) {
    require_supported(type.quantization.empty(), "quantised {} values", type.element);
    return {.type = type_code(type.element), .max = 1, .scale = 1};
  }
  const Quantizer quantizer = Quantizer::of(type, clamp, rounding);
  return {type_code(type.element), quantizer.zero_point, quantizer.range.min, quantizer.range.max, quantizer.scale};
}

ew_window window_of(const Window& window, const Shape& input, const Shape& output) {
  require_supported(window.size() == 2, "a window over {} axes", window.size());
  const auto narrow = [](int64_t value) { return static_cast<int32_t>(value); };
  const auto axis = [&](size_t i) -> ew_axis {
    const WindowAxis& a = window[i];
    const int64_t reach = std::max({a.extent() + a.dilation, a.stride, std::abs(a.pad_before), std::abs(a.pad_after)});
    require_supported(reach <= 1 << 28 && a.dilation * product(input, static_cast<int>(i) + 2, 4) <= 1 << 28,
                      "a window that reaches {} positions", reach);
    return {narrow(input[i + 1]), narrow(output[i + 1]), narrow(a.size),
            narrow(a.stride),     narrow(a.dilation),    narrow(a.pad_before)};
  };
  return {narrow(input[0]), axis(0), axis(1), narrow(input[3]), narrow(output[3])};
}

ew_walk walk_of(const Shape& shape, const Index& a, const Index& b) {
  ew_walk walk{};
  for (size_t i = shape.size(); i-- > 0;) {
    require_supported(
        ew_walk_add(&walk, static_cast<int32_t>(shape[i]), static_cast<int32_t>(a[i]), static_cast<int32_t>(b[i])) != 0,
        "more than {} axes", int{EW_MAX_AXES});
  }
  return walk;
}

RowForm rows_of(const TensorType& type) {
  const auto rows = static_cast<int32_t>(type.rank() >= 3 && type.shape[0] == 1 ? type.shape[1] : 1);
  return {.y = {rows, rows, 1, 1, 1, 0}};
}

Record range_of(const ew_format& format) {
  return {.fields = {{"zero_point", format.zero_point}, {"min", format.min}, {"max", format.max}}};
}

Record list_of(std::span<const int64_t> values) {
  Record list;
  for (const int64_t value : values) list.fields.push_back({"", value});
  return list;
}

Scalar zero_of(const TensorType& type) {
  // Little-endian, so a narrower integer is the start of a wider one. A float's zero point is 0.
  const int64_t zero = type.quantization.zero_point();
  return {type.element, {reinterpret_cast<const char*>(&zero), size_of(type.element)}};
}

}  // namespace edgewise::aot
