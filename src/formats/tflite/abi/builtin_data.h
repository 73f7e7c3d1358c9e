// Between Options and the C structure in which TFLite hands a builtin operator its settings.
#pragma once

#include <array>

#include "formats/tflite/abi/abi.h"
#include "formats/tflite/tflite_model.h"

namespace edgewise::tflite::abi {

Type to_abi(TfliteType type);
/// A type that the schema lacks becomes one that `element_of` refuses.
TfliteType from_abi(Type type);

/// False for an unknown builtin, and for those that nest graphs, name resources or draw random numbers, whose settings
/// mean something only to the runtime that read them.
bool can_be_delegated(const TfliteOperator& op);

/// Fills the options of an operator whose code and version are set. `data` may be null.
void read_builtin_data(const void* data, TfliteOperator& op);

/// Longer than any of the structures, with zeros after it: a delegate may copy a later version of one.
using BuiltinData = std::array<int64_t, 16>;

/// Null for an operator without settings.
std::unique_ptr<BuiltinData> make_builtin_data(const TfliteGraph& graph, const TfliteOperator& op);

}  // namespace edgewise::tflite::abi
