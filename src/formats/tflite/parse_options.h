// From an operator's table in the file to its Options.
#pragma once

#include "formats/tflite/flat_table.h"
#include "formats/tflite/tflite_model.h"

namespace edgewise::tflite {

/// Fills `op.options`, for an operator whose code and custom options are set. If the table says anything that has no
/// place there and could change the result, `op.unread` names it.
void parse_options(const FlatTable& table, TfliteOperator& op);

}  // namespace edgewise::tflite
