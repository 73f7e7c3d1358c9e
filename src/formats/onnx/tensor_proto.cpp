#include "formats/onnx/tensor_proto.h"

#include <bit>
#include <charconv>
#include <cstring>

#include "formats/onnx/external_data.h"
#include "formats/onnx/wire.h"

namespace edgewise::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "weights are used in place, and ONNX is little-endian");

struct TypeCode {
  std::string_view name;
  std::optional<DataType> element;
  size_t stored_bits = 0;  ///< If stored values are narrower than `element`, to which they are widened.
};

/// Indexed by TensorProto.DataType.
constexpr TypeCode kTypeCodes[] = {
    {"undefined"},
    {"float", DataType::Float32},
    {"uint8", DataType::UInt8},
    {"int8", DataType::Int8},
    {"uint16", DataType::UInt16},
    {"int16", DataType::Int16},
    {"int32", DataType::Int32},
    {"int64", DataType::Int64},
    {"string"},
    {"bool", DataType::Bool},
    {"float16", DataType::Float16},
    {"double", DataType::Float64},
    {"uint32", DataType::UInt32},
    {"uint64", DataType::UInt64},
    {"complex64"},
    {"complex128"},
    {"bfloat16", DataType::Float32, 16},
    {"float8e4m3fn"},
    {"float8e4m3fnuz"},
    {"float8e5m2"},
    {"float8e5m2fnuz"},
    {"uint4", DataType::UInt8, 4},
    {"int4", DataType::Int8, 4},
    {"float4e2m1"},
    {"float8e8m0"},
    {"uint2", DataType::UInt8, 2},
    {"int2", DataType::Int8, 2},
};

TypeCode type_code(int64_t code) {
  return code >= 0 && code < std::ssize(kTypeCodes) ? kTypeCodes[code] : TypeCode{"unknown"};
}

[[noreturn]] void refuse_type(int64_t code) {
  fail(ErrorKind::Unsupported, "{} tensors (type {}) are not supported", type_code(code).name, code);
}

enum TensorField : uint32_t {
  kDims = 1,
  kDataType = 2,
  kFloatData = 4,
  kInt32Data = 5,
  kStringData = 6,
  kInt64Data = 7,
  kName = 8,
  kRawData = 9,
  kDoubleData = 10,
  kUInt64Data = 11,
  kExternalData = 13,
  kDataLocation = 14,
};
enum SparseField : uint32_t { kValues = 1, kIndices = 2, kDenseDims = 3 };

struct TensorFields {
  Shape shape;
  int64_t code = 0;
  std::vector<Bytes> pieces;      ///< Of values that are laid out as in memory.
  std::vector<int64_t> integers;  ///< Values from the fields that hold varints.
  std::map<std::string, Bytes> external;
  bool is_external = false;
};

TensorFields parse_tensor(const Bytes& message) {
  TensorFields tensor;
  for (Fields field(message); field.next();) {
    // clang-format off
    switch (field.number()) {
      case kDims: field.append_integers(tensor.shape); break;
      case kDataType: tensor.code = field.integer(); break;
      case kFloatData: tensor.pieces.push_back(field.fixed_width(sizeof(float))); break;
      case kDoubleData: tensor.pieces.push_back(field.fixed_width(sizeof(double))); break;
      case kRawData: tensor.pieces.push_back(field.bytes()); break;
      case kInt32Data: case kInt64Data: case kUInt64Data: field.append_integers(tensor.integers); break;
      case kExternalData: tensor.external.insert(parse_entry(field.bytes())); break;
      case kDataLocation: tensor.is_external = field.integer() == 1; break;
    }
    // clang-format on
  }
  return tensor;
}

Bytes external_bytes(TensorFields& tensor, ExternalData& external, size_t expected) {
  const auto number = [&](const char* key, size_t value) {
    const std::string_view text = tensor.external[key].text();
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
    require(text.empty() || (problem == std::errc() && end == text.data() + text.size()),
            "the external data's {} is '{}'", key, text);
    return value;
  };
  const std::string location(tensor.external["location"].text());
  const Bytes& file = external.file(location);
  const size_t offset = number("offset", 0);
  const size_t given_length = number("length", 0);
  const size_t length = given_length > 0 ? given_length : expected;
  require(offset <= file.size() && length <= file.size() - offset,
          "the external data '{}' is truncated: it has {} bytes, but {} are needed at offset {}", location, file.size(),
          length, offset);
  return file.slice(offset, length);
}

/// The values that the message holds, as raw_data would hold them. Each varint stands for `width` bytes.
Bytes inline_bytes(const TensorFields& tensor, size_t width) {
  if (tensor.pieces.size() == 1 && tensor.integers.empty()) return tensor.pieces.front();
  std::string joined;
  for (const Bytes& piece : tensor.pieces) joined += piece.text();
  for (const int64_t& value : tensor.integers) joined.append(reinterpret_cast<const char*>(&value), width);
  return Bytes::copy_of(joined.data(), joined.size());
}

Bytes widen(const Bytes& stored, const TensorType& type, size_t bits) {
  const std::shared_ptr<std::byte> block = allocate(type.byte_size());
  const auto* source = stored.data<uint8_t>();
  auto* target = reinterpret_cast<uint8_t*>(block.get());
  for (size_t i = 0, count = type.size(); i < count; ++i) {
    if (type.element == DataType::Bool) {
      target[i] = source[i] != 0 ? 1 : 0;
    } else if (type.element == DataType::Float32) {  // A bfloat16 is a float's upper half.
      std::memset(target + 4 * i, 0, 2);
      std::memcpy(target + 4 * i + 2, source + 2 * i, 2);
    } else {
      const int value = source[i * bits / 8] >> (i * bits % 8) & ((1 << bits) - 1);
      const int sign = type.element == DataType::Int8 ? 1 << (bits - 1) : 0;
      target[i] = static_cast<uint8_t>((value ^ sign) - sign);
    }
  }
  return {block, type.byte_size()};
}

StoredTensor::Decoded decode_dense(const Bytes& message, ExternalData& external) {
  TensorFields tensor = parse_tensor(message);
  const TensorType type{widened_data_type(tensor.code), tensor.shape};
  validate(type);
  const size_t narrow = type_code(tensor.code).stored_bits;
  const size_t bits = narrow > 0 ? narrow : 8 * size_of(type.element);
  const size_t expected = (type.size() * bits + 7) / 8;
  const Bytes stored =
      tensor.is_external ? external_bytes(tensor, external, expected) : inline_bytes(tensor, (bits + 7) / 8);
  require(stored.size() == expected, "{} needs {} bytes, but {} are stored", type, expected, stored.size());
  // A stored bool may be any byte, which C++ must not read as a bool.
  if (narrow > 0 || type.element == DataType::Bool) {
    return {{type, Constant::computed([=] { return widen(stored, type, bits); })}, tensor.code};
  }
  return {{type, Constant::stored(stored, size_of(type.element))}, tensor.code};
}

/// Positions in the dense tensor, from indices that are either those already or rows of coordinates.
std::vector<int64_t> flat_positions(const GraphTensor& indices, const TensorType& dense, int64_t count) {
  const Shape lengths = indices.type.rank() == 2 ? dense.shape : Shape{dense.size()};
  require(indices.type.size() == count * std::ssize(lengths) && count <= dense.size(),
          "{} cannot place {} values in {}", indices.type, count, dense);
  const ConstantValues values(indices);
  std::vector<int64_t> positions(count);
  for (int64_t i = 0; i < values->size(); ++i) {
    const int64_t length = lengths[i % lengths.size()];
    const int64_t index = integer_at(*values, i);
    require(index >= 0 && index < length, "the sparse index {} lies outside {}", index, dense);
    positions[i / lengths.size()] = positions[i / lengths.size()] * length + index;
  }
  return positions;
}

StoredTensor::Decoded decode_sparse(const Bytes& message, ExternalData& external) {
  Bytes values_message, indices_message;
  Shape shape;
  for (Fields field(message); field.next();) {
    if (field.number() == kValues) values_message = field.bytes();
    if (field.number() == kIndices) indices_message = field.bytes();
    if (field.number() == kDenseDims) field.append_integers(shape);
  }
  const StoredTensor::Decoded values = decode_dense(values_message, external);
  const TensorType type{values.type.element, shape};
  validate(type);
  std::vector<int64_t> positions;
  if (values.type.size() > 0)
    positions = flat_positions(decode_dense(indices_message, external), type, values.type.size());
  const auto spread = [values, type, positions] {
    const std::shared_ptr<std::byte> block = allocate(type.byte_size());
    std::memset(block.get(), 0, type.byte_size());
    const Bytes source = values.constant->bytes();
    const size_t size = size_of(type.element);
    for (size_t i = 0; i < positions.size(); ++i)
      std::memcpy(block.get() + positions[i] * size, source.data() + i * size, size);
    return Bytes(block, type.byte_size());
  };
  return {{type, Constant::computed(spread, values.constant->depth() + 1)}, values.code};
}

Bytes find_field(const Bytes& message, uint32_t number) {
  for (Fields field(message); field.next();) {
    if (field.number() == number) return field.bytes();
  }
  return {};
}

}  // namespace

std::optional<DataType> find_data_type(int64_t code) {
  return type_code(code).stored_bits == 0 ? type_code(code).element : std::nullopt;
}

DataType data_type(int64_t code) {
  if (!find_data_type(code)) refuse_type(code);
  return *find_data_type(code);
}

DataType widened_data_type(int64_t code) {
  if (!type_code(code).element) refuse_type(code);
  return *type_code(code).element;
}

int narrow_bits(int64_t code) { return static_cast<int>(type_code(code).stored_bits % 8); }

std::string StoredTensor::name() const {
  return std::string(find_field(sparse ? find_field(message, kValues) : message, kName).text());
}

std::optional<StoredTensor::Strings> StoredTensor::strings() const {
  if (sparse) return std::nullopt;
  Strings strings;
  int64_t code = 0;
  for (Fields field(message); field.next();) {
    if (field.number() == kDims) field.append_integers(strings.shape);
    if (field.number() == kDataType) code = field.integer();
    if (field.number() == kStringData) strings.texts.push_back(field.text());
  }
  return code == kStringCode ? std::optional(std::move(strings)) : std::nullopt;
}

StoredTensor::Decoded StoredTensor::decode(ExternalData& external) const {
  return sparse ? decode_sparse(message, external) : decode_dense(message, external);
}

NamedTensor read_tensor(const Bytes& file) {
  const StoredTensor stored{file};
  ExternalData none("");
  return {stored.name(), *ConstantValues(stored.decode(none))};
}

std::vector<Tensor> read_sequence(const Bytes& file) {
  constexpr uint32_t kTensorValues = 3;
  std::vector<Tensor> items;
  for (Fields field(file); field.next();) {
    if (field.number() == kTensorValues) items.push_back(read_tensor(field.bytes()).tensor);
  }
  return items;
}

}  // namespace edgewise::onnx
