#include "graph/types.h"

#include <cmath>
#include <limits>

#include "base/checked.h"

namespace edgewise {
namespace {

struct TypeFacts {
  std::string_view name;
  size_t size;
};

constexpr TypeFacts kTypeFacts[] = {{"float32", 4}, {"float16", 2}, {"float64", 8},  {"int8", 1},   {"uint8", 1},
                                    {"int16", 2},   {"uint16", 2},  {"int32", 4},    {"uint32", 4}, {"int64", 8},
                                    {"uint64", 8},  {"bool", 1},    {"complex64", 8}};

template <typename T>
T round_and_saturate(double value) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(Limits::lowest())) return Limits::lowest();
  if (value >= static_cast<double>(Limits::max())) return Limits::max();
  return static_cast<T>(std::round(value));
}

}  // namespace

std::string_view name_of(DataType type) { return kTypeFacts[static_cast<size_t>(type)].name; }
size_t size_of(DataType type) { return kTypeFacts[static_cast<size_t>(type)].size; }

void validate(const TensorType& type) {
  require_within(Limit::Rank, type.rank(), "a tensor has {} dimensions", type.rank());
  int64_t extent = 1;  // Counts an empty dimension as 1, so that the others are bounded too.
  for (const int64_t dimension : type.shape) {
    require(dimension >= 0, "the shape {} has a negative dimension", Dims{type.shape});
    require_supported(dimension <= kMaxElements && (extent *= std::max<int64_t>(dimension, 1)) <= kMaxElements,
                      "a tensor of shape {} exceeds the limit of {} elements", Dims{type.shape}, kMaxElements);
  }
  const int64_t bytes = extent * static_cast<int64_t>(size_of(type.element));
  require_within(Limit::TensorBytes, bytes, "a tensor of {} takes {} bytes", type, bytes);
  const Quantization& quantization = type.quantization;
  if (quantization.empty()) return;
  require(is_integer(type.element), "a {} tensor cannot be quantised", type.element);
  require(quantization.zero_points.size() == quantization.scales.size(), "a tensor has {} scales but {} zero points",
          quantization.scales.size(), quantization.zero_points.size());
  const int axis = quantization.axis;
  require(!quantization.per_axis() ||
              (axis >= 0 && axis < type.rank() && type.shape[axis] == std::ssize(quantization.scales)),
          "a tensor of shape {} has {} scales along axis {}", Dims{type.shape}, quantization.scales.size(), axis);
  for (const float scale : quantization.scales) require(std::isfinite(scale), "a tensor has the scale {}", scale);
  const int32_t bound = size_of(type.element) == 1 ? 255 : 65535;
  for (const int32_t zero_point : quantization.zero_points) {
    require(zero_point >= -bound && zero_point <= bound, "the zero point {} does not fit {}", zero_point, type.element);
  }
}

int64_t product(std::span<const int64_t> dimensions) {
  int64_t result = 1;
  for (const int64_t dimension : dimensions) result = checked_multiply(result, dimension);
  return result;
}

int64_t product(const Shape& shape, int begin, int end) {
  return product(std::span(shape).subspan(begin, end - begin));
}

Index strides_of(const Shape& shape) {
  Index strides{};
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

int resolve_axis(int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, "axis {} is out of range for {} dimensions", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& dimension = result[result.size() - shorter.size() + i];
    require(dimension == shorter[i] || dimension == 1 || shorter[i] == 1, "the shapes {} and {} do not broadcast",
            Dims{a}, Dims{b});
    if (dimension == 1) dimension = shorter[i];
  }
  return result;
}

double number_at(const Tensor& tensor, int64_t index) {
  if (tensor.element() == DataType::Bool) return tensor.data<uint8_t>()[index] != 0 ? 1 : 0;
  return visit_type(tensor.element(), [&]<typename T>(T) { return static_cast<double>(tensor.data<T>()[index]); });
}

int64_t integer_at(const Tensor& tensor, int64_t index) {
  if (!is_integer(tensor.element())) return round_and_saturate<int64_t>(std::trunc(number_at(tensor, index)));
  return visit_type(tensor.element(), [&]<typename T>(T) { return static_cast<int64_t>(tensor.data<T>()[index]); });
}

void store_number(Tensor& tensor, int64_t index, double value) {
  visit_type(tensor.element(), [&]<typename T>(T) {
    if constexpr (std::is_same_v<T, bool>) {
      tensor.data<T>()[index] = value != 0;
    } else if constexpr (std::is_integral_v<T>) {
      tensor.data<T>()[index] = round_and_saturate<T>(value);
    } else {
      tensor.data<T>()[index] = static_cast<T>(value);
    }
  });
}

std::string to_string(Dims dims) {
  std::string text;
  for (const int64_t value : dims.values) text += fmt::format("{}{}", text.empty() ? "" : ", ", value);
  return "[" + text + "]";
}

std::string to_string(const TensorType& type) { return fmt::format("{} {}", type.element, Dims{type.shape}); }

}  // namespace edgewise
