// Helpers for element types and shapes.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>

#include "base/error.h"
#include "base/float16.h"
#include "base/limits.h"
#include "edgewise/tensor.h"

namespace edgewise {

/// Limits each dimension too, so that products of a few of them cannot overflow.
inline constexpr int64_t kMaxElements = (int64_t{1} << 31) - 1;

/// One number per dimension, without allocating.
using Index = std::array<int64_t, kMaxRank>;

/// What a tensor holds, apart from its shape.
struct ElementType {
  ElementType(DataType element, Quantization quantization = {})
      : element(element), quantization(std::move(quantization)) {}
  ElementType(const TensorType& type) : ElementType(type.element, type.quantization) {}

  TensorType with_shape(Shape shape) const { return {element, std::move(shape), quantization}; }
  bool operator==(const ElementType&) const = default;

  DataType element;
  Quantization quantization;
};

template <typename Kind>
constexpr bool is_one_of(Kind kind, std::initializer_list<Kind> kinds) {
  return std::ranges::find(kinds, kind) != kinds.end();
}

constexpr bool is_float(DataType type) {
  return type == DataType::Float32 || type == DataType::Float16 || type == DataType::Float64;
}
constexpr bool is_integer(DataType type) {
  using enum DataType;
  return is_one_of(type, {Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64, UInt64});
}
constexpr bool is_8_bit(DataType type) { return type == DataType::Int8 || type == DataType::UInt8; }
inline bool is_quantized(const TensorType& type) { return !type.quantization.empty(); }

/// Throws unless the rank and size are within the limits and the quantisation fits the shape.
void validate(const TensorType& type);

int64_t product(std::span<const int64_t> dimensions);
/// The product of dimensions [begin, end).
int64_t product(const Shape& shape, int begin, int end);
/// Row-major strides, in elements.
Index strides_of(const Shape& shape);
/// Resolves an axis that may count from the end. Throws if it is out of range.
int resolve_axis(int64_t axis, int rank);
/// NumPy's broadcasting. Throws if the shapes do not fit.
Shape broadcast_shapes(const Shape& a, const Shape& b);

/// Calls `visit(T{})` with the C++ type of a real element: Float16, bool, float, int8_t and so on.
template <typename Visitor>
decltype(auto) visit_type(DataType type, Visitor&& visit) {
  // clang-format off
  switch (type) {
    case DataType::Float32: return visit(float{});
    case DataType::Float16: return visit(Float16{});
    case DataType::Float64: return visit(double{});
    case DataType::Int8: return visit(int8_t{});
    case DataType::UInt8: return visit(uint8_t{});
    case DataType::Int16: return visit(int16_t{});
    case DataType::UInt16: return visit(uint16_t{});
    case DataType::Int32: return visit(int32_t{});
    case DataType::UInt32: return visit(uint32_t{});
    case DataType::Int64: return visit(int64_t{});
    case DataType::UInt64: return visit(uint64_t{});
    case DataType::Bool: return visit(bool{});
    case DataType::Complex64: break;
  }
  // clang-format on
  fail(ErrorKind::Unsupported, "{} values are not supported here", name_of(type));
}

template <typename T>
constexpr DataType data_type_of() {
  // clang-format off
  if (std::is_same_v<T, float>) return DataType::Float32;
  if (std::is_same_v<T, Float16>) return DataType::Float16;
  if (std::is_same_v<T, double>) return DataType::Float64;
  if (std::is_same_v<T, bool>) return DataType::Bool;
  if (sizeof(T) == 1) return std::is_signed_v<T> ? DataType::Int8 : DataType::UInt8;
  if (sizeof(T) == 2) return std::is_signed_v<T> ? DataType::Int16 : DataType::UInt16;
  if (sizeof(T) == 4) return std::is_signed_v<T> ? DataType::Int32 : DataType::UInt32;
  return std::is_signed_v<T> ? DataType::Int64 : DataType::UInt64;
  // clang-format on
}

/// One stored value of any real type, not dequantised. Slow: for parameters and indices, not for inner loops.
double number_at(const Tensor& tensor, int64_t index);
int64_t integer_at(const Tensor& tensor, int64_t index);
/// Floats are stored as they are; integers round to nearest and saturate.
void store_number(Tensor& tensor, int64_t index, double value);

/// Formats as "[1, 224, 224, 3]", and only if the message is needed.
struct Dims {
  std::span<const int64_t> values;
};

std::string to_string(Dims dims);
/// "int8 [1, 224, 224, 3]"
std::string to_string(const TensorType& type);
inline std::string to_string(DataType type) { return std::string(name_of(type)); }

struct ToStringFormatter {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  template <typename T>
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", to_string(value));
  }
};

}  // namespace edgewise

template <>
struct fmt::formatter<edgewise::Dims> : edgewise::ToStringFormatter {};
template <>
struct fmt::formatter<edgewise::TensorType> : edgewise::ToStringFormatter {};
template <>
struct fmt::formatter<edgewise::DataType> : edgewise::ToStringFormatter {};
