#include "drop_in/tensorflowlite_c/shown_tensor.h"

#include <algorithm>
#include <optional>

namespace edgewise::lite {
namespace {

struct TypeRow {
  const char* name;
  std::optional<DataType> element;
};

/// Indexed by TfLiteType.
constexpr TypeRow kTypeRows[] = {
    {"NOTYPE"},
    {"FLOAT32", DataType::Float32},
    {"INT32", DataType::Int32},
    {"UINT8", DataType::UInt8},
    {"INT64", DataType::Int64},
    {"STRING"},
    {"BOOL", DataType::Bool},
    {"INT16", DataType::Int16},
    {"COMPLEX64", DataType::Complex64},
    {"INT8", DataType::Int8},
    {"FLOAT16", DataType::Float16},
    {"FLOAT64", DataType::Float64},
    {"COMPLEX128"},
    {"UINT64", DataType::UInt64},
    {"RESOURCE"},
    {"VARIANT"},
    {"UINT32", DataType::UInt32},
    {"UINT16", DataType::UInt16},
    {"INT4"},
    {"BFLOAT16"},
};

}  // namespace

ShownTensor::ShownTensor(const TensorInfo& info)
    : name_(info.name),
      signature_(abi::make_array(info.type.shape)),
      scales_(abi::make_array<float>(info.type.quantization.scales)),
      zero_points_(abi::make_array(info.type.quantization.zero_points)),
      quantization_{scales_.get(), zero_points_.get(), info.type.quantization.axis} {
  TensorType starting = info.type;
  std::ranges::replace(starting.shape, -1, 1);
  dimensions_ = abi::make_array(starting.shape);
  tensor_.type = static_cast<abi::Type>(std::ranges::find(kTypeRows, info.type.element, &TypeRow::element) - kTypeRows);
  tensor_.dims = dimensions_.get();
  tensor_.allocation_type = abi::Allocation::Arena;
  tensor_.bytes = starting.byte_size();
  tensor_.name = name_.c_str();
  tensor_.buffer_handle = -1;
  tensor_.dims_signature = signature_.get();
  const Quantization& quantization = info.type.quantization;
  if (quantization.empty()) return;
  tensor_.quantization = {abi::Scheme::Affine, &quantization_};
  if (quantization.per_axis()) return;
  tensor_.scale = quantization.scale();
  tensor_.zero_point = quantization.zero_point();
}

void ShownTensor::show(Tensor& values) {
  if (!std::ranges::equal(dimensions_->values(), values.shape())) dimensions_ = abi::make_array(values.shape());
  tensor_.dims = dimensions_.get();
  tensor_.data = values.data();
  tensor_.bytes = values.byte_size();
}

const char* type_name(abi::Type type) {
  const auto index = static_cast<size_t>(type);
  return index < std::size(kTypeRows) ? kTypeRows[index].name : "Unknown type";
}

}  // namespace edgewise::lite
