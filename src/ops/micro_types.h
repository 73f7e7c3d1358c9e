// The element types that the kernels in micro/ have.
#pragma once

#include <optional>
#include <string_view>

#include "edgewise/tensor.h"
#include "micro/kernels/common.h"

namespace edgewise {

struct MicroType {
  DataType type;
  int32_t code;
  std::string_view c_name;  ///< Of a type with its size, that holds its bits.
};

inline constexpr MicroType kMicroTypes[] = {
    {DataType::Float32, EW_FLOAT32, "float"},  {DataType::Int8, EW_INT8, "int8_t"},
    {DataType::UInt8, EW_UINT8, "uint8_t"},    {DataType::Int16, EW_INT16, "int16_t"},
    {DataType::Int32, EW_INT32, "int32_t"},    {DataType::Int64, EW_INT64, "int64_t"},
    {DataType::UInt32, EW_UINT32, "uint32_t"}, {DataType::UInt64, EW_UINT64, "uint64_t"},
    {DataType::Bool, EW_BOOL, "uint8_t"},      {DataType::Complex64, EW_COMPLEX64, "uint64_t"}};

constexpr std::optional<int32_t> micro_type_of(DataType type) {
  for (const MicroType& known : kMicroTypes) {
    if (known.type == type) return known.code;
  }
  return std::nullopt;
}

}  // namespace edgewise
