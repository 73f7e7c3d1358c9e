// Joining a model that turns one frame of sound into features to one that takes the features of many frames.
#pragma once

#include <optional>

#include "formats/tflite/tflite_model.h"

namespace edgewise::tflite {

/// The result takes sound, and loops over as many frames as the classifier has room for, `step` samples apart. Without
/// a step that is 320, as in TFLite Micro's examples, or a whole frame if that is less or the front end frames its own.
TfliteModel join_front_end(TfliteModel front_end, TfliteModel classifier, std::optional<int64_t> step);

}  // namespace edgewise::tflite
