#include "formats/tflite/micro_support.h"

#include <algorithm>

#include "base/text.h"
#include "formats/tflite/operators.h"
#include "formats/tflite/tensors.h"

namespace edgewise::tflite {
namespace {

struct MicroKernels {
  std::string_view types;  ///< Of the data. Blank for any.
  std::string_view operators;
};

/// The operators that Edgewise writes, as tflite-micro 0.dev20261023 runs them.
constexpr MicroKernels kMicroKernels[] = {
    {"", "ASSIGN_VARIABLE BROADCAST_TO CALL_ONCE READ_VARIABLE RESHAPE VAR_HANDLE WHILE"},
    {"bool", "LOGICAL_AND LOGICAL_NOT LOGICAL_OR REDUCE_ALL"},
    {"float32", "CEIL COS EXP FLOOR FLOOR_DIV FLOOR_MOD LOG NEG ROUND SIN SQRT SQUARE"},
    {"float32 int8",
     "ARG_MAX ARG_MIN CUMSUM ELU GATHER GATHER_ND HARD_SWISH L2_NORMALIZATION LOG_SOFTMAX MIRROR_PAD REDUCE_MAX "
     "REDUCE_MIN RESIZE_BILINEAR SVDF"},
    {"float32 int8 int16",
     "ABS AVERAGE_POOL_2D BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED LEAKY_RELU LOGISTIC MAX_POOL_2D MEAN "
     "PRELU RELU RELU6 RESIZE_NEAREST_NEIGHBOR RSQRT SELECT_V2 SOFTMAX SUM TANH TRANSPOSE TRANSPOSE_CONV "
     "UNIDIRECTIONAL_SEQUENCE_LSTM"},
    {"float32 int8 int32", "DIV"},
    {"float32 int8 int16 int32", "ADD MUL PAD PADV2 SQUARED_DIFFERENCE SUB"},
    {"float32 int8 int16 int32 bool", "SLICE STRIDED_SLICE"},
    {"float32 int8 int16 int32 uint32 bool", "CAST"},
    {"float32 int8 int16 int32 int64", "MAXIMUM MINIMUM"},
    {"float32 int8 int16 int32 int64 bool", "CONCATENATION"},
    {"float32 int8 int32 int64", "GREATER GREATER_EQUAL LESS LESS_EQUAL"},
    {"float32 int8 int32 int64 bool", "EQUAL NOT_EQUAL"},
    {"float32 int8 uint8 int16 int32", "DEQUANTIZE QUANTIZE"},
};

bool lists(std::string_view words, std::string_view word) { return std::ranges::count(split(words, ' '), word) > 0; }

/// Blank if it has one.
std::string missing_kernel(const TfliteGraph& graph, const TfliteOperator& op) {
  const std::string name = name_of(op);
  const auto* row =
      std::ranges::find_if(kMicroKernels, [&](const MicroKernels& kernels) { return lists(kernels.operators, name); });
  if (row == std::end(kMicroKernels)) return name;
  if (row->types.empty()) return "";
  const auto type_at = [&](TensorId id) { return name_of(element_of(graph.tensors[id]).value().element); };
  const std::string_view type = type_at(op.inputs[name == "SELECT_V2" ? 1 : name == "TRANSPOSE_CONV" ? 2 : 0]);
  if (!lists(row->types, type)) return fmt::format("{} on {}", name, type);
  if (name == "CAST" && !lists(row->types, type_at(op.outputs[0])))
    return fmt::format("CAST to {}", type_at(op.outputs[0]));
  if (name.starts_with("GATHER") && type_at(op.inputs[1]) != "int32") return name + " with int64 indices";
  if (name.starts_with("ARG_") && type_at(op.outputs[0]) != "int32") return name + " to int64";
  const bool has_weights =
      name.find("CONV") != std::string::npos || name == "FULLY_CONNECTED" || name == "BATCH_MATMUL";
  return has_weights && type == "float32" && type_at(op.inputs[1]) != type ? name + " of floats by integer weights"
                                                                           : "";
}

}  // namespace

std::vector<std::string> beyond_tflite_micro(const TfliteModel& model) {
  std::vector<std::string> phrases;
  for (const TfliteGraph& graph : model.graphs) {
    for (const TfliteOperator& op : graph.operators) {
      std::string phrase = missing_kernel(graph, op);
      if (!phrase.empty() && std::ranges::count(phrases, phrase) == 0) phrases.push_back(std::move(phrase));
    }
  }
  return phrases;
}

}  // namespace edgewise::tflite
