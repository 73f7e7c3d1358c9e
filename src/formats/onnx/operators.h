#pragma once

#include <string_view>

#include "formats/onnx/proto.h"

namespace edgewise::onnx {

/// Null for an operator that is not in the table. `op` is as in NodeProto.
Lower* find_lowering(std::string_view op);

}  // namespace edgewise::onnx
