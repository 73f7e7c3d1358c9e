// What TFLite Micro has no kernel for.
#pragma once

#include <string>
#include <vector>

#include "formats/tflite/tflite_model.h"

namespace edgewise::tflite {

/// Phrases such as "GELU" and "EXP on int8", each once. It goes by operators and types, not by ranks or options.
std::vector<std::string> beyond_tflite_micro(const TfliteModel& model);

}  // namespace edgewise::tflite
