// Expanding the constants that TFLite Micro's tools compress.
#pragma once

#include <span>

#include "formats/tflite/tflite_model.h"

namespace edgewise::tflite {

/// Expands those that COMPRESSION_METADATA lists, whose tables are among the file's buffers, and removes that entry.
void expand_listed_constants(TfliteModel& model, std::span<const Bytes> buffers);

/// Replaces each TFLM_DECODE with the constants that it gives.
void expand_decoded_constants(TfliteModel& model);

}  // namespace edgewise::tflite
