// The second half of the writer: from a TfliteModel to the bytes of a .tflite file.
#pragma once

#include <optional>
#include <string>

#include "formats/tflite/tflite_model.h"

namespace edgewise::tflite {

/// Equal buffers are stored once. They lie inside the FlatBuffer, aligned to 16 bytes, unless they are too large for it
/// or `buffers_at` gives their place after it. Sparse and block-quantised tensors are refused.
std::string serialize(const TfliteModel& model, std::optional<size_t> buffers_at = {});

}  // namespace edgewise::tflite
