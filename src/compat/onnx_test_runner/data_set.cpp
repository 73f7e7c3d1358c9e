#include "compat/onnx_test_runner/data_set.h"

#include <algorithm>

#include "base/error.h"
#include "base/os/file.h"
#include "compat/onnx_test_runner/cases.h"
#include "formats/onnx/tensor_proto.h"

namespace edgewise::compat::test_runner {
namespace {

/// An input or output as the model's file declares it.
struct DeclaredPort {
  std::string name;
  size_t first_tensor;
  const EncodedValue* encoding;
};

std::vector<DeclaredPort> declared_ports(const std::vector<TensorInfo>& ports,
                                         const std::vector<EncodedValue>& encoded) {
  std::vector<DeclaredPort> declared;
  for (size_t i = 0; i < ports.size(); ++i) {
    const auto found = std::ranges::find(encoded, ports[i].name, &EncodedValue::first_tensor_name);
    const EncodedValue* encoding = found != encoded.end() ? &*found : nullptr;
    declared.push_back({encoding != nullptr ? encoding->name : ports[i].name, i, encoding});
    if (encoding != nullptr && encoding->kind == EncodedValue::Kind::Sequence) ++i;
  }
  return declared;
}

Tensor integer_tensor(const std::vector<int64_t>& values, Shape shape) {
  Tensor tensor({DataType::Int64, std::move(shape)});
  require(tensor.size() == std::ssize(values), "its values do not fill its shape");
  std::ranges::copy(values, tensor.data<int64_t>());
  return tensor;
}

std::vector<Tensor> packed_sequence(const std::vector<Tensor>& items, DataType element) {
  std::vector<int64_t> shapes;
  int64_t size = 0;
  for (const Tensor& item : items) {
    require(item.element() == element, "the sequence should hold {} values", element);
    shapes.push_back(item.rank());
    shapes.insert(shapes.end(), item.shape().begin(), item.shape().end());
    size += item.size();
  }
  Tensor values({element, {size}});
  std::byte* end = values.data();
  for (const Tensor& item : items) end = std::copy_n(item.data(), item.byte_size(), end);
  return {values, integer_tensor(shapes, {std::ssize(shapes)})};
}

std::vector<Tensor> tensors_in(const Bytes& file, const EncodedValue* encoding, DataType element) {
  if (encoding == nullptr) return {onnx::read_tensor(file).tensor};
  if (encoding->kind == EncodedValue::Kind::Sequence) return packed_sequence(onnx::read_sequence(file), element);
  const auto strings = onnx::StoredTensor{file}.strings();
  require_supported(encoding->kind == EncodedValue::Kind::Strings && strings, "maps cannot be read as test data");
  std::vector<int64_t> indices;
  for (const std::string& text : strings->texts) {
    indices.push_back(std::ranges::find(encoding->texts, text) - encoding->texts.begin());
  }
  return {integer_tensor(indices, strings->shape)};
}

}  // namespace

std::map<size_t, Tensor> read_tensors(const std::string& data_set, std::string_view side,
                                      const std::vector<TensorInfo>& ports, const std::vector<EncodedValue>& encoded) {
  const std::vector<DeclaredPort> declared = declared_ports(ports, encoded);
  std::map<size_t, Tensor> tensors;
  for (const auto& [number, path] : tensor_files(data_set, side)) {
    const Bytes file = map_file(path);
    try {
      // A sequence's file has its name in another field, and so goes by its number.
      const std::string name = onnx::StoredTensor{file}.name();
      const size_t index =
          name.empty() ? number : std::ranges::find(declared, name, &DeclaredPort::name) - declared.begin();
      require(index < declared.size(), "the model has no {} {}", side,
              name.empty() ? std::to_string(number) : "'" + name + "'");
      size_t place = declared[index].first_tensor;
      for (Tensor& tensor : tensors_in(file, declared[index].encoding, ports[place].type.element)) {
        require(tensors.emplace(place++, std::move(tensor)).second, "another file holds {} '{}' too", side,
                declared[index].name);
      }
    } catch (const Error& error) {
      throw with_context(error, path);
    }
  }
  return tensors;
}

}  // namespace edgewise::compat::test_runner
