// TFLite's tensors in Edgewise's terms.
#pragma once

#include <optional>
#include <string>

#include "formats/tflite/tflite_model.h"

namespace edgewise::tflite {

/// Nothing for strings, variants and the like. Narrow constants are widened, and a resource is its variable's number.
std::optional<ElementType> element_of(const TfliteTensor& tensor);

TfliteType tflite_type_of(DataType element);

/// "tensor 'words' holds strings, which are not supported", for one that has no element type.
std::string refusal_of(const TfliteTensor& tensor);

/// The tensor as declared, without its values.
SourceTensor describe_tensor(const TfliteTensor& tensor);

/// The values of a tensor that has data and an element type. Plain ones stay in the file; others are decoded when read.
ConstantPtr constant_of(const TfliteTensor& tensor, const TfliteGraph& graph);

}  // namespace edgewise::tflite
