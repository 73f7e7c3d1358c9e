// What each format provides.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "graph/source.h"

namespace edgewise {

/// A row of a reader's table, for the generated list of operators.
struct SupportedOperator {
  std::string_view name;
  std::string_view lowers_to;  ///< The main operators of ours, such as "Conv" or "Dense, Recurrent".
};

namespace tflite {
/// Whether the file carries TFLite's identifier.
bool recognises(const Bytes& file);
SourceModel read(const Bytes& file);
std::vector<SupportedOperator> supported_operators();
}  // namespace tflite

namespace onnx {
/// Whether the file begins like a ModelProto.
bool recognises(const Bytes& file);
class ExternalData;
/// Changes to the initialisers of the main graph.
struct Overrides {
  std::vector<std::string> fed;            ///< These become inputs, after the others. The file must allow it.
  std::map<std::string, Tensor> replaced;  ///< These get other values of the same type.
};
SourceModel read(const Bytes& file, ExternalData& external, const Overrides& overrides = {});
std::vector<SupportedOperator> supported_operators();
}  // namespace onnx

}  // namespace edgewise
