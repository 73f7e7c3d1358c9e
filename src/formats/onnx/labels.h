#pragma once

#include <vector>

#include "edgewise/encoded_value.h"
#include "formats/onnx/proto.h"

namespace edgewise::onnx {

/// Replaces the strings that are class labels by int64 indices into one table, and ZipMap's maps by its matrix.
/// Returns the outputs that this has changed.
///
/// A label comes from a classifier, a LabelEncoder or a constant, and may pass through operators that only move
/// elements. Throws if another node reads one, or reads a map.
std::vector<EncodedValue> encode_labels(GraphProto& graph);

}  // namespace edgewise::onnx
