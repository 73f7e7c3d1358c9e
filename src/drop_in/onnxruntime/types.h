#pragma once

#include <memory>
#include <string>
#include <vector>

#include "edgewise/tensor.h"

namespace edgewise::ort {

/// ONNXType.
enum class Form : int { Tensor = 1, Sequence, Map };
/// ONNXTensorElementDataType, which has the numbers of ONNX's TensorProto.
enum class Element : int { Undefined = 0, Float = 1, Int64 = 7, String = 8 };

Element element_of(DataType type);
/// Throws for a type that no tensor has.
DataType data_type_of(Element element);

/// OrtTypeInfo, and each of the types that it can be cast to.
struct TypeInfo {
  Form form = Form::Tensor;
  Element element = Element::Undefined;  ///< Of a tensor, or of a map's keys.
  Shape shape;
  std::vector<std::string> dimension_names;
  bool has_shape = true;
  std::shared_ptr<const TypeInfo> inner;  ///< Of a sequence's items, or of a map's values.

  static TypeInfo of_tensor(const TensorInfo& info);
  static TypeInfo sequence_of(TypeInfo item);
  /// To floats.
  static TypeInfo map_from(Element keys);
};

}  // namespace edgewise::ort
