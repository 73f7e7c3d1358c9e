#include "drop_in/onnxruntime/types.h"

#include <optional>

#include "drop_in/onnxruntime/table.h"

namespace edgewise::ort {
namespace {

/// Indexed by Element.
constexpr std::optional<DataType> kDataTypes[] = {
    std::nullopt,      DataType::Float32, DataType::UInt8,  DataType::Int8,   DataType::UInt16,
    DataType::Int16,   DataType::Int32,   DataType::Int64,  std::nullopt,     DataType::Bool,
    DataType::Float16, DataType::Float64, DataType::UInt32, DataType::UInt64, DataType::Complex64,
};

/// Null for a type of another form.
template <Form Wanted>
constexpr auto kCast = [](const TypeInfo& type) { return type.form == Wanted ? &type : nullptr; };

TypeInfo* copy_of_inner(const TypeInfo& type) {
  require_argument(type.inner != nullptr, "the type is no sequence or map");
  return new TypeInfo(*type.inner);
}

}  // namespace

Element element_of(DataType type) { return static_cast<Element>(std::ranges::find(kDataTypes, type) - kDataTypes); }

DataType data_type_of(Element element) {
  const auto index = static_cast<size_t>(element);
  const std::optional<DataType> type = index < std::size(kDataTypes) ? kDataTypes[index] : std::nullopt;
  if (type) return *type;
  const std::string what = element == Element::String ? "strings" : "element type " + std::to_string(index);
  throw Error(ErrorKind::Unsupported, "Edgewise takes no tensors of " + what);
}

TypeInfo TypeInfo::of_tensor(const TensorInfo& info) {
  return {Form::Tensor, element_of(info.type.element), info.type.shape, info.dimension_names, info.has_shape};
}

TypeInfo TypeInfo::sequence_of(TypeInfo item) {
  return {.form = Form::Sequence, .inner = std::make_shared<TypeInfo>(std::move(item))};
}

TypeInfo TypeInfo::map_from(Element keys) {
  return {.form = Form::Map, .element = keys, .inner = std::make_shared<TypeInfo>(TypeInfo{.element = Element::Float})};
}

void add_type_entries(Table& table) {
  for (const Slot slot : {Slot("ReleaseTypeInfo"), Slot("ReleaseTensorTypeAndShapeInfo"), Slot("ReleaseMapTypeInfo"),
                          Slot("ReleaseSequenceTypeInfo")}) {
    table.set_release<TypeInfo>(slot);
  }
  table.set("GetOnnxTypeFromTypeInfo", [](const TypeInfo& type) { return type.form; });
  table.set("CastTypeInfoToTensorInfo", kCast<Form::Tensor>);
  table.set("CastTypeInfoToSequenceTypeInfo", kCast<Form::Sequence>);
  table.set("CastTypeInfoToMapTypeInfo", kCast<Form::Map>);
  table.set("GetSequenceElementType", [](const TypeInfo& type) { return copy_of_inner(type); });
  table.set("GetMapKeyType", [](const TypeInfo& type) { return type.element; });
  table.set("GetMapValueType", [](const TypeInfo& type) { return copy_of_inner(type); });

  table.set("CreateTensorTypeAndShapeInfo", [] { return new TypeInfo; });
  table.set("SetTensorElementType", [](TypeInfo& type, Element element) { type.element = element; });
  table.set("SetDimensions", [](TypeInfo& type, const int64_t* lengths, size_t rank) {
    const std::span<const int64_t> given = span_of(lengths, rank);
    type.shape.assign(given.begin(), given.end());
  });
  table.set("GetTensorElementType", [](const TypeInfo& type) { return type.element; });
  table.set_plain(
      "TensorTypeAndShape_HasShape", +[](const TypeInfo* type) { return type->has_shape; });
  table.set("GetDimensionsCount", [](const TypeInfo& type) { return type.shape.size(); });
  table.set("GetDimensions", [](const TypeInfo& type, int64_t* lengths, size_t room) {
    std::copy_n(type.shape.begin(), std::min(room, type.shape.size()), span_of(lengths, room).begin());
  });
  table.set("GetSymbolicDimensions", [](const TypeInfo& type, const char** names, size_t room) {
    for (size_t axis = 0; axis < std::min(span_of(names, room).size(), type.shape.size()); ++axis) {
      names[axis] = axis < type.dimension_names.size() ? type.dimension_names[axis].c_str() : "";
    }
  });
  table.set("GetTensorShapeElementCount", [](const TypeInfo& type) {
    const bool is_known = std::ranges::none_of(type.shape, [](int64_t length) { return length < 0; });
    return static_cast<size_t>(is_known ? TensorType{.shape = type.shape}.size() : -1);
  });
}

}  // namespace edgewise::ort
