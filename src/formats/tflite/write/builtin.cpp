#include "formats/tflite/write/builtin.h"

#include "formats/tflite/operators.h"
#include "ops/requantization.h"

namespace edgewise::tflite {
namespace {

/// Sorts of values, as kernels tell them apart.
enum Sort : uint16_t {
  kFloat = 1,
  kInt32 = 2,
  kInt64 = 4,
  kBool = 8,
  kQuantInt8 = 16,
  kQuantUInt8 = 32,
  kQuantInt16 = 64,  ///< With a zero point of 0.
  kSmall = 128,      ///< Any other int8, uint8 or int16.
  kUInt32 = 256,
  kRare = 512,
};
constexpr uint16_t kIntegers = kInt32 | kInt64;
constexpr uint16_t kSigned = kQuantInt8 | kQuantInt16;
constexpr uint16_t kQuantized = kSigned | kQuantUInt8;
constexpr uint16_t kNumbers = kFloat | kIntegers | kQuantized | kSmall;
constexpr uint16_t kMovable = kNumbers | kBool;
constexpr uint16_t kAnything = kMovable | kUInt32 | kRare;

struct KernelFacts {
  std::string_view name;
  uint16_t takes;
  int int8_version = 1;
  int int16_version = 1;
  size_t data_input = 0;
};

// What the kernels of TensorFlow 2.19 take, less the forms in which they are wrong.
constexpr KernelFacts kKernels[] = {
    {"ABS", kFloat | kInt32 | kSigned, 2, 3},
    {"ADD", kFloat | kIntegers | kQuantized, 2, 3},
    {"ARG_MAX", kFloat | kInt32 | kQuantInt8 | kQuantUInt8, 2},
    {"ARG_MIN", kFloat | kInt32 | kQuantInt8 | kQuantUInt8, 2},
    {"ASSIGN_VARIABLE", kAnything},
    {"ATAN2", kFloat},
    {"AVERAGE_POOL_2D", kFloat | kQuantized, 2, 3},
    {"BATCH_MATMUL", kFloat | kSigned, 2, 3},
    {"BITCAST", kAnything},
    {"BITWISE_XOR", kInt32 | kUInt32 | kSmall},
    {"BROADCAST_TO", kMovable, 3, 3},
    {"CAST", kAnything, 3},
    {"CEIL", kFloat},
    {"CONCATENATION", kMovable, 2, 3},
    {"CONV_2D", kFloat | kQuantized, 3, 4},
    {"CONV_3D", kFloat},
    {"COS", kFloat},
    {"CUMSUM", kFloat | kIntegers},
    {"DEPTHWISE_CONV_2D", kFloat | kQuantized, 3, 5},
    {"DEQUANTIZE", kQuantized, 2, 3},
    {"DIV", kFloat | kInt32},
    {"ELU", kFloat | kQuantInt8},
    {"EQUAL", kFloat | kIntegers | kBool},
    {"EXP", kFloat | kSigned, 2, 2},
    {"FLOOR", kFloat},
    {"FLOOR_DIV", kFloat | kInt32},
    {"FLOOR_MOD", kFloat | kIntegers},
    {"FULLY_CONNECTED", kFloat | kQuantized, 4, 7},
    {"GATHER", kMovable, 2, 4},
    {"GATHER_ND", kMovable, 1, 3},
    {"GELU", kFloat | kQuantInt8 | kQuantUInt8, 2},
    {"GREATER", kFloat | kIntegers},
    {"GREATER_EQUAL", kFloat | kIntegers},
    {"HARD_SWISH", kFloat | kQuantInt8 | kQuantUInt8},
    {"IMAG", kRare},
    {"L2_NORMALIZATION", kQuantInt8 | kQuantUInt8, 2},
    {"LEAKY_RELU", kFloat | kQuantized, 1, 2},
    {"LESS", kFloat | kIntegers},
    {"LESS_EQUAL", kFloat | kIntegers},
    {"LOG", kFloat | kSigned, 2, 2},
    {"LOGICAL_AND", kBool},
    {"LOGICAL_NOT", kBool},
    {"LOGICAL_OR", kBool},
    {"LOGISTIC", kFloat | kQuantized, 2, 3},
    {"LOG_SOFTMAX", kFloat | kQuantInt8 | kQuantUInt8, 2},
    {"MAXIMUM", kFloat | kIntegers | kQuantized, 2, 4},
    {"MAX_POOL_2D", kFloat | kQuantized, 2, 3},
    {"MEAN", kFloat | kIntegers | kQuantized, 2, 3},
    {"MINIMUM", kFloat | kIntegers | kQuantized, 2, 4},
    {"MIRROR_PAD", kNumbers, 2, 3},
    {"MUL", kFloat | kIntegers | kQuantized, 2, 4},
    {"NEG", kFloat | kIntegers},
    {"NON_MAX_SUPPRESSION_V5", kFloat},
    {"NOT_EQUAL", kFloat | kIntegers | kBool},
    {"PAD", kNumbers, 2, 3},
    {"PADV2", kNumbers, 2, 3},
    {"POW", kFloat | kInt32},
    {"PRELU", kFloat | kQuantInt8 | kQuantUInt8},
    {"QUANTIZE", kFloat | kQuantized, 1, 2},
    {"RANDOM_STANDARD_NORMAL", kInt32},
    {"RANDOM_UNIFORM", kInt32},
    {"READ_VARIABLE", kAnything},
    {"REAL", kRare},
    {"REDUCE_ALL", kBool},
    {"REDUCE_ANY", kBool},
    {"REDUCE_MAX", kFloat | kIntegers | kQuantized, 2, 3},
    {"REDUCE_MIN", kFloat | kIntegers | kQuantized, 2, 3},
    {"REDUCE_PROD", kFloat | kIntegers},
    {"RELU", kFloat | kQuantized, 2, 3},
    {"RELU6", kFloat | kQuantized, 2, 3},
    {"RESHAPE", kAnything},
    {"RESIZE_BILINEAR", kFloat | kQuantized, 2, 4},
    {"RESIZE_NEAREST_NEIGHBOR", kFloat | kQuantized | kSmall, 2, 4},
    {"RFFT2D", kFloat},
    {"RIGHT_SHIFT", kInt32 | kUInt32 | kSmall},
    {"ROUND", kFloat},
    {"RSQRT", kFloat | kSigned, 2, 3},
    {"SCATTER_ND", kFloat | kIntegers, 1, 1, 1},
    {"SELECT_V2", kMovable, 1, 1, 1},
    {"SIGN", kFloat | kInt32},
    {"SIN", kFloat},
    {"SLICE", kMovable, 2, 4},
    {"SOFTMAX", kFloat | kQuantized, 2, 3},
    {"SQRT", kFloat},
    {"SQUARE", kFloat},
    {"SQUARED_DIFFERENCE", kFloat | kInt32 | kQuantInt8, 2},
    {"STRIDED_SLICE", kMovable, 2, 2},
    {"SUB", kFloat | kIntegers | kQuantized, 2, 3},
    {"SUM", kFloat | kIntegers},
    {"TANH", kFloat | kQuantized, 2, 3},
    {"TOPK_V2", kNumbers, 2, 3},
    {"TRANSPOSE", kMovable, 2, 5},
    {"TRANSPOSE_CONV", kFloat | kQuantized, 3, 3, 2},
    {"VAR_HANDLE", kAnything},
};

Sort sort_of(const TensorType& type) {
  const Quantization& quantization = type.quantization;
  const bool usual = quantization.scales.size() == 1 && quantization.scale() > 0;
  // clang-format off
  switch (type.element) {
    case DataType::Float32: return kFloat;
    case DataType::Bool: return kBool;
    case DataType::Int32: return quantization.empty() ? kInt32 : kRare;
    case DataType::UInt32: return quantization.empty() ? kUInt32 : kRare;
    case DataType::Int64: return quantization.empty() ? kInt64 : kRare;
    case DataType::Int8: return usual ? kQuantInt8 : kSmall;
    case DataType::UInt8: return usual ? kQuantUInt8 : kSmall;
    case DataType::Int16: return usual && quantization.zero_point() == 0 ? kQuantInt16 : kSmall;
    default: return kRare;
  }
  // clang-format on
}

/// Whether an 8-bit kernel can reach its output's steps from those of its operands. The vector code for sums and
/// products wraps around beyond 16 bits, before it clamps.
bool can_rescale(std::string_view name, std::span<const TensorType* const> inputs, const TensorType& output) {
  constexpr double kMostSteps = INT16_MAX - 256;
  const double step = output.quantization.scale();
  const auto reach = [&](size_t i) { return most_steps(*inputs[i]) * inputs[i]->quantization.scale(); };
  if (name == "ADD" || name == "SUB") return reach(0) + reach(1) <= kMostSteps * step;
  if (name == "MUL") return reach(0) * reach(1) <= kMostSteps * step;
  return name != "HARD_SWISH" || inputs[0]->quantization.scale() < 127 * step;
}

int layer_version(std::string_view name, const TensorType& x, const TensorType& weights, const Options& options) {
  const bool hybrid = x.element == DataType::Float32 && weights.element == DataType::Int8;
  const bool per_channel = weights.quantization.per_axis();
  const bool narrow_bias = options.quantized_bias_type == TfliteType::Int32;
  if (name == "CONV_2D") {
    return narrow_bias ? 8 : x.shape.back() != weights.shape.back() ? 6 : !hybrid ? 1 : per_channel ? 5 : 2;
  }
  if (name == "DEPTHWISE_CONV_2D") return hybrid ? 6 : options.dilation_h * options.dilation_w > 1 ? 2 : 1;
  if (name == "TRANSPOSE_CONV") return narrow_bias ? 5 : options.activation != Activation::None ? 4 : 3;
  if (hybrid) return per_channel ? 12 : options.asymmetric_quantize_inputs ? 9 : 3;
  return narrow_bias ? 11 : options.keep_dims ? 5 : 1;
}

/// The version that brought what an operator uses, apart from int8 and int16.
int version_for_features(std::string_view name, const TensorType& x, const TensorType& result, const Options& options) {
  const auto either = [&](DataType element) { return x.element == element || result.element == element; };
  if (name == "BROADCAST_TO" || (name == "FLOOR_DIV" && either(DataType::Float32))) return 2;
  if (name == "CAST") {
    if (either(DataType::Float16) || either(DataType::Float64)) return 5;
    return either(DataType::UInt16) ? 4 : either(DataType::Int8) ? 3 : either(DataType::UInt32) ? 2 : 1;
  }
  if (name == "GATHER" && options.batch_axis > 0) return 5;
  if (name.starts_with("RESIZE_") && (options.half_pixel_centers || options.align_corners)) return 3;
  if ((name == "ADD" || name == "SUB" || name == "MUL") && either(DataType::Int64)) return name == "MUL" ? 5 : 4;
  if ((name == "ABS" || name == "SIGN") && either(DataType::Int32)) return name == "ABS" ? 5 : 2;
  if (name == "TRANSPOSE" && x.rank() > 4) return 4;
  if ((name == "TRANSPOSE" || name == "GATHER" || name == "STRIDED_SLICE") && either(DataType::Bool)) return 3;
  return 1;
}

}  // namespace

void Builtin::run(const Operands&) const { fail(ErrorKind::Unsupported, "this node is only for writing"); }

double most_steps(const TensorType& type) {
  const IntegerRange range = stored_range(type, {}, {});
  double most = is_quantized(type) ? 0 : std::max<double>(range.max, -range.min);
  for (const double zero_point : type.quantization.zero_points)
    most = std::max({most, range.max - zero_point, zero_point - range.min});
  return most;
}

int32_t builtin_code(std::string_view name) {
  const OperatorRow* row = find_row(name);
  return row != nullptr ? row->code : kCustom;
}

Builtin make_builtin(std::string_view name, std::span<const TensorType* const> inputs, std::vector<TensorType> outputs,
                     const Options& options) {
  const auto* kernel = std::ranges::find(kKernels, name, &KernelFacts::name);
  require_supported(kernel != std::end(kKernels), "the writer does not know {}", name);
  Builtin result{{.code = builtin_code(name), .options = options}, std::move(outputs)};
  result.has_effects = result.outputs.empty();
  if (inputs.empty() || result.outputs.empty()) return result;

  const TensorType& x = *inputs[kernel->data_input];
  require_supported((kernel->takes & sort_of(x)) != 0, "TFLite's {} does not take {}{} values", name,
                    is_quantized(x) ? "quantised " : "", x.element);
  require_supported((sort_of(x) & (kQuantInt8 | kQuantUInt8)) == 0 || can_rescale(name, inputs, result.outputs[0]),
                    "TFLite's {} cannot give such fine steps", name);
  const bool is_layer = name.ends_with("CONV_2D") || name == "TRANSPOSE_CONV" || name == "FULLY_CONNECTED";
  result.op.version = std::max(x.element == DataType::Int8    ? kernel->int8_version
                               : x.element == DataType::Int16 ? kernel->int16_version
                                                              : 1,
                               is_layer ? layer_version(name, x, *inputs[1], options)
                                        : version_for_features(name, x, result.outputs[0], options));
  return result;
}

}  // namespace edgewise::tflite
