#include "formats/tflite/abi/builtin_data.h"

#include <algorithm>
#include <cstring>
#include <variant>

#include "formats/tflite/operators.h"

namespace edgewise::tflite::abi {
namespace {

/// In the order of the C enumeration, which starts at 1.
constexpr TfliteType kTypes[] = {
    TfliteType::Float32, TfliteType::Int32,      TfliteType::UInt8,     TfliteType::Int64,    TfliteType::String,
    TfliteType::Bool,    TfliteType::Int16,      TfliteType::Complex64, TfliteType::Int8,     TfliteType::Float16,
    TfliteType::Float64, TfliteType::Complex128, TfliteType::UInt64,    TfliteType::Resource, TfliteType::Variant,
    TfliteType::UInt32,  TfliteType::UInt16,     TfliteType::Int4,      TfliteType::BFloat16, TfliteType::Int2,
    TfliteType::UInt4,
};

/// Options::mode, as an enumeration that starts at `first`.
struct Mode {
  int first = 0;
};
/// Options::dims, as eight numbers and how many of them count.
struct EightDims {};
/// Options::quantized_bias_type. Older hosts' structures end before it, but they refuse this version of the operator.
struct BiasType {
  int version;
};
/// Fields that are only written, since they repeat what the tensors or the version say.
enum class Implied : uint8_t { InputType, OutputType, PowerOfTwoScales };

using Field = std::variant<int32_t Options::*, float Options::*, bool Options::*, Padding Options::*,
                           Activation Options::*, Mode, EightDims, BiasType, Implied>;

struct Structure {
  std::vector<std::string_view> operators;
  std::vector<Field> fields;  ///< As LiteRT's builtin_op_data.h declares them.
};

const std::vector<Field>* fields_of(const TfliteOperator& op) {
  using O = Options;
  constexpr auto kAsymmetric = &O::asymmetric_quantize_inputs;
  // clang-format off
  static const std::vector<Structure> structures = {
      {{"CONV_2D"},
       {&O::padding, &O::stride_w, &O::stride_h, &O::activation, &O::dilation_w, &O::dilation_h, BiasType{8}}},
      {{"DEPTHWISE_CONV_2D"},
       {&O::padding, &O::stride_w, &O::stride_h, &O::depth_multiplier, &O::activation, &O::dilation_w, &O::dilation_h}},
      {{"TRANSPOSE_CONV"}, {&O::padding, &O::stride_w, &O::stride_h, &O::activation, BiasType{5}}},
      {{"CONV_3D", "CONV_3D_TRANSPOSE"},
       {&O::padding, &O::stride_w, &O::stride_h, &O::stride_d, &O::dilation_w, &O::dilation_h, &O::dilation_d,
        &O::activation}},
      {{"AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"},
       {&O::padding, &O::stride_w, &O::stride_h, &O::filter_w, &O::filter_h, &O::activation}},
      {{"FULLY_CONNECTED"}, {&O::activation, Mode{}, &O::keep_dims, kAsymmetric, BiasType{11}}},
      {{"BATCH_MATMUL"}, {&O::adjoint_x, &O::adjoint_y, kAsymmetric}},
      {{"ADD", "SUB"}, {&O::activation, Implied::PowerOfTwoScales}},
      {{"MUL", "DIV", "L2_NORMALIZATION"}, {&O::activation}},
      {{"SOFTMAX"}, {&O::beta}},
      {{"LEAKY_RELU"}, {&O::alpha}},
      {{"GELU"}, {&O::approximate}},
      {{"FAKE_QUANT"}, {&O::min, &O::max, &O::bits, &O::narrow_range}},
      {{"LOCAL_RESPONSE_NORMALIZATION"}, {&O::radius, &O::bias, &O::alpha, &O::beta}},
      {{"MEAN", "SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_ANY", "REDUCE_ALL"}, {&O::keep_dims}},
      {{"CUMSUM"}, {&O::exclusive, &O::reverse}},
      {{"ARG_MAX", "ARG_MIN", "SHAPE", "UNIQUE"}, {Implied::OutputType}},
      {{"CAST"}, {Implied::InputType, Implied::OutputType}},
      {{"RESHAPE", "SQUEEZE"}, {EightDims{}}},
      {{"CONCATENATION"}, {&O::axis, &O::activation}},
      {{"PACK", "UNPACK"}, {&O::count, &O::axis}},
      {{"SPLIT", "SPLIT_V"}, {&O::count}},
      {{"STRIDED_SLICE"},
       {&O::begin_mask, &O::end_mask, &O::ellipsis_mask, &O::new_axis_mask, &O::shrink_axis_mask, &O::end_is_offset}},
      {{"GATHER", "REVERSE_SEQUENCE"}, {&O::axis, &O::batch_axis}},
      {{"ONE_HOT"}, {&O::axis}},
      {{"MIRROR_PAD"}, {Mode{1}}},
      {{"SPACE_TO_DEPTH", "DEPTH_TO_SPACE"}, {&O::block_size}},
      {{"RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"}, {&O::align_corners, &O::half_pixel_centers}},
      {{"LSH_PROJECTION", "EMBEDDING_LOOKUP_SPARSE"}, {Mode{}}},
      {{"SPARSE_TO_DENSE"}, {}},
      {{"SVDF"}, {&O::rank, &O::activation, kAsymmetric}},
      {{"RNN"}, {&O::activation, kAsymmetric}},
      {{"UNIDIRECTIONAL_SEQUENCE_RNN"}, {&O::time_major, &O::activation, kAsymmetric}},
      {{"BIDIRECTIONAL_SEQUENCE_RNN"}, {&O::time_major, &O::activation, &O::merge_outputs, kAsymmetric}},
      {{"LSTM"}, {&O::activation, &O::cell_clip, &O::projection_clip, Mode{}, kAsymmetric}},
      {{"UNIDIRECTIONAL_SEQUENCE_LSTM"},
       {&O::activation, &O::cell_clip, &O::projection_clip, &O::time_major, kAsymmetric, &O::diagonal_recurrence}},
      {{"BIDIRECTIONAL_SEQUENCE_LSTM"},
       {&O::activation, &O::cell_clip, &O::projection_clip, &O::merge_outputs, &O::bidirectional_lstm_time_major,
        kAsymmetric}},
  };
  // clang-format on
  if (op.code == kCustom) return nullptr;
  const std::string name = name_of(op);
  for (const Structure& structure : structures) {
    if (std::ranges::count(structure.operators, name) > 0) return &structure.fields;
  }
  return nullptr;
}

/// Where the next field of a C structure lies. Every field is aligned to its size.
template <typename T>
size_t place(size_t& end) {
  end = (end + sizeof(T) - 1) / sizeof(T) * sizeof(T) + sizeof(T);
  return end - sizeof(T);
}

constexpr int kMostDims = 8;
constexpr int kValidPadding = 2;

struct FieldReader {
  template <typename T>
  T next() {
    T value;
    std::memcpy(&value, data + place<T>(end), sizeof(T));
    return value;
  }

  template <typename T>
  void operator()(T Options::*field) {
    op.options.*field = next<T>();
  }
  void operator()(bool Options::*field) { op.options.*field = next<uint8_t>() != 0; }
  void operator()(Padding Options::*field) {
    op.options.*field = next<int>() == kValidPadding ? Padding::Valid : Padding::Same;
  }
  void operator()(Activation Options::*field) { op.options.*field = static_cast<Activation>(next<int>()); }
  void operator()(Mode mode) { op.options.mode = static_cast<uint8_t>(std::max(next<int>() - mode.first, 0)); }
  void operator()(EightDims) {
    for (int i = 0; i < kMostDims; ++i) op.options.dims.push_back(next<int>());
    op.options.dims.resize(std::clamp(next<int>(), 0, kMostDims));
  }
  void operator()(BiasType field) {
    if (op.version >= field.version) op.options.quantized_bias_type = from_abi(next<Type>());
  }
  void operator()(Implied) const {}

  const std::byte* data;
  TfliteOperator& op;
  size_t end = 0;
};

struct FieldWriter {
  template <typename T>
  void put(T value) {
    std::memcpy(data + place<T>(end), &value, sizeof(T));
  }

  template <typename T>
  void operator()(T Options::*field) {
    put(op.options.*field);
  }
  void operator()(Padding Options::*field) { put(op.options.*field == Padding::Valid ? kValidPadding : 1); }
  void operator()(Activation Options::*field) { put(static_cast<int>(op.options.*field)); }
  void operator()(Mode mode) { put(op.options.mode + mode.first); }
  void operator()(EightDims) {
    const int count = op.options.dims.size() <= kMostDims ? static_cast<int>(op.options.dims.size()) : 0;
    for (int i = 0; i < kMostDims; ++i) put(i < count ? op.options.dims[i] : 0);
    put(count);
  }
  void operator()(BiasType) { put(to_abi(op.options.quantized_bias_type)); }
  void operator()(Implied field) {
    constexpr int kGeneralInt16Version = 3;
    if (field == Implied::PowerOfTwoScales) return put(op.version < kGeneralInt16Version);
    const std::vector<TensorId>& ids = field == Implied::InputType ? op.inputs : op.outputs;
    put(ids.empty() || ids.back() == kNoTensor ? Type{} : to_abi(graph.tensors[ids.back()].type));
  }

  std::byte* data;
  const TfliteGraph& graph;
  const TfliteOperator& op;
  size_t end = 0;
};

}  // namespace

Type to_abi(TfliteType type) {
  const auto* found = std::ranges::find(kTypes, type);
  return static_cast<Type>(found == std::end(kTypes) ? 0 : found - kTypes + 1);
}

TfliteType from_abi(Type type) {
  const auto index = static_cast<size_t>(type) - 1;
  return index < std::size(kTypes) ? kTypes[index] : static_cast<TfliteType>(UINT8_MAX);
}

bool can_be_delegated(const TfliteOperator& op) {
  // clang-format off
  constexpr std::string_view kExceptions[] = {
      "IF", "WHILE", "CALL_ONCE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "RANDOM_UNIFORM",
      "RANDOM_STANDARD_NORMAL", "MULTINOMIAL", "BUCKETIZE", "REDUCE_WINDOW", "STABLEHLO_SCATTER", "STABLEHLO_GATHER",
      "STABLEHLO_PAD", "STABLEHLO_REDUCE_WINDOW", "STABLEHLO_RNG_BIT_GENERATOR", "STABLEHLO_COMPOSITE", "STABLEHLO_CASE"};
  // clang-format on
  if (op.code == kCustom) return true;
  const OperatorRow* row = find_row(op);
  return row != nullptr && row->lower != nullptr && std::ranges::count(kExceptions, row->name) == 0;
}

void read_builtin_data(const void* data, TfliteOperator& op) {
  const std::vector<Field>* fields = fields_of(op);
  if (data == nullptr || fields == nullptr) return;
  FieldReader reader{static_cast<const std::byte*>(data), op};
  for (const Field& field : *fields) std::visit(reader, field);
}

std::unique_ptr<BuiltinData> make_builtin_data(const TfliteGraph& graph, const TfliteOperator& op) {
  const std::vector<Field>* fields = fields_of(op);
  if (fields == nullptr) return nullptr;
  auto data = std::make_unique<BuiltinData>();
  FieldWriter writer{reinterpret_cast<std::byte*>(data->data()), graph, op};
  for (const Field& field : *fields) std::visit(writer, field);
  return data;
}

}  // namespace edgewise::tflite::abi
