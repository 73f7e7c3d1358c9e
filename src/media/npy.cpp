#include "media/npy.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/log.h"
#include "graph/types.h"
#include "media/byte_reader.h"
#include "media/zip.h"

namespace edgewise {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

constexpr std::pair<std::string_view, DataType> kTypeCodes[] = {
    {"f4", DataType::Float32},  {"f2", DataType::Float16}, {"f8", DataType::Float64}, {"i1", DataType::Int8},
    {"u1", DataType::UInt8},    {"i2", DataType::Int16},   {"u2", DataType::UInt16},  {"i4", DataType::Int32},
    {"u4", DataType::UInt32},   {"i8", DataType::Int64},   {"u8", DataType::UInt64},  {"b1", DataType::Bool},
    {"c8", DataType::Complex64}};

/// The header is a Python dict. This gives what follows a key's colon.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start = colon == std::string_view::npos ? colon : header.find_first_not_of(' ', colon + 1);
  require_input(start != std::string_view::npos, "the .npy header has no '{}'", key);
  return header.substr(start);
}

std::string_view quoted_type(std::string_view header) {
  const std::string_view value = value_of(header, "descr");
  require_input(value[0] == '\'' || value[0] == '"', "the array holds records, not numbers");
  return value.substr(1, value.find(value[0], 1) - 1);
}

DataType element_for(std::string_view code) {
  for (const auto& [known, element] : kTypeCodes) {
    if (code.substr(std::min(code.find_first_not_of("<>|="), code.size())) == known) return element;
  }
  fail(ErrorKind::InvalidArgument, "the array's type, '{}', is not a number that a model can take", code.substr(0, 20));
}

Shape shape_in(std::string_view header) {
  std::string_view rest = value_of(header, "shape");
  Shape shape;
  while (true) {
    rest.remove_prefix(std::min(rest.find_first_not_of("(, L"), rest.size()));  // Python 2 wrote 224L.
    if (rest.starts_with(')')) return shape;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), shape.emplace_back());
    require_input(error == std::errc(), "the .npy header has a damaged shape");
    rest.remove_prefix(end - rest.data());
  }
}

void copy_from_fortran_order(std::string_view source, Tensor& tensor) {
  const size_t size = size_of(tensor.element());
  const Index strides = strides_of(tensor.shape());
  for (int64_t i = 0; i < tensor.size(); ++i) {
    int64_t target = 0;
    int64_t rest = i;
    for (int axis = 0; axis < tensor.rank(); rest /= tensor.shape()[axis++]) {
      target += rest % tensor.shape()[axis] * strides[axis];
    }
    std::memcpy(tensor.data() + target * size, &source[i * size], size);
  }
}

void swap_bytes(Tensor& tensor) {
  const size_t size = tensor.element() == DataType::Complex64 ? sizeof(float) : size_of(tensor.element());
  for (size_t i = 0; i < tensor.byte_size(); i += size) std::reverse(tensor.data() + i, tensor.data() + i + size);
}

}  // namespace

Tensor decode_npy(std::string_view file) {
  ByteReader reader(file);
  require_input(reader.take(kMagic.size()) == kMagic, "it is not a .npy file");
  const uint64_t version = reader.number(1);
  require_input(version >= 1 && version <= 3, "version {} of the .npy format is not known", version);
  const std::string_view header = reader.take(reader.skip(1).number(version == 1 ? 2 : 4));
  const std::string_view code = quoted_type(header);
  const TensorType type{element_for(code), shape_in(header)};
  validate(type);
  const std::string_view values = reader.take(type.byte_size());

  Tensor tensor(type);
  if (value_of(header, "fortran_order").starts_with("True")) {
    copy_from_fortran_order(values, tensor);
  } else {
    values.copy(tensor.data<char>(), values.size());
  }
  if (code.starts_with('>')) swap_bytes(tensor);
  return tensor;
}

std::vector<NamedArray> decode_npz(std::string_view file) {
  std::vector<NamedArray> arrays;
  ZipArchive archive(file);
  for (const std::string& name : archive.names()) {
    if (!name.ends_with(".npy")) continue;
    try {
      arrays.emplace_back(name.substr(0, name.size() - 4), decode_npy(archive.read(name, INT32_MAX - 8)));
    } catch (const Error& error) {
      warn(fmt::format("skipped the array {}: {}", name, error.what()));
    }
  }
  return arrays;
}

std::string encode_npy(const Tensor& tensor) {
  constexpr size_t kHeaderAlignment = 64;
  constexpr size_t kLeadSize = kMagic.size() + 4;
  const auto code = std::ranges::find_if(kTypeCodes, [&](const auto& row) { return row.second == tensor.element(); });
  std::string shape;
  for (const int64_t dimension : tensor.shape()) shape += fmt::format("{},", dimension);
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                   size_of(tensor.element()) == 1 ? '|' : '<', code->first, shape);
  header.append(kHeaderAlignment - 1 - (kLeadSize + header.size()) % kHeaderAlignment, ' ').push_back('\n');

  std::string file(kMagic);
  file += {1, 0, static_cast<char>(header.size() & 0xff), static_cast<char>(header.size() >> 8)};
  file += header;
  if (tensor.size() > 0) file.append(tensor.data<char>(), tensor.byte_size());
  return file;
}

}  // namespace edgewise
