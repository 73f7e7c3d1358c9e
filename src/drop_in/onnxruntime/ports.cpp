#include "drop_in/onnxruntime/ports.h"

#include <algorithm>
#include <numeric>

#include "drop_in/onnxruntime/status.h"

namespace edgewise::ort {
namespace {

using Kind = EncodedValue::Kind;

Tensor int64_vector(const std::vector<int64_t>& values) {
  Tensor tensor({DataType::Int64, {std::ssize(values)}});
  std::ranges::copy(values, tensor.data<int64_t>());
  return tensor;
}

/// Copies the next elements, and steps past them.
Value take_item(const std::byte*& next, TensorType type) {
  Tensor item(std::move(type));
  std::copy_n(next, item.byte_size(), item.data());
  next += item.byte_size();
  return Value::of(std::move(item));
}

}  // namespace

std::vector<Port> Port::all_of(const std::vector<TensorInfo>& tensors, const std::vector<EncodedValue>& encoded) {
  std::vector<Port> ports;
  for (size_t i = 0; i < tensors.size(); ++i) {
    Port& port = ports.emplace_back();
    port.name_ = tensors[i].name;
    port.tensor_ = i;
    const auto found = std::ranges::find(encoded, port.name_, &EncodedValue::first_tensor_name);
    if (found == encoded.end()) continue;
    port.name_ = found->name;
    port.kind_ = found->kind;
    port.integers_ = found->integers;
    if (found->integers.empty()) port.texts_ = std::make_shared<std::vector<std::string>>(found->texts);
    if (found->kind == Kind::Sequence) ++i;
  }
  return ports;
}

TypeInfo Port::type(const std::vector<TensorInfo>& tensors) const {
  TypeInfo type = TypeInfo::of_tensor(tensors[tensor_]);
  if (kind_ == Kind::Maps) return TypeInfo::sequence_of(TypeInfo::map_from(texts_ ? Element::String : Element::Int64));
  if (kind_ == Kind::Sequence) return TypeInfo::sequence_of({.element = type.element, .has_shape = false});
  if (kind_ == Kind::Strings) type.element = Element::String;
  return type;
}

void Port::write(Session& session, const Value& value) const {
  if (!kind_) return session.set_input(tensor_, value.numbers());
  require_argument(value.form == Form::Sequence, "the input takes a sequence");
  const DataType element = session.inputs()[tensor_].type.element;
  std::vector<int64_t> shapes;
  std::vector<std::byte> bytes;
  for (const Value& item : value.items) {
    const Tensor& tensor = item.numbers();
    require_argument(tensor.element() == element, "an item of the sequence has another element type");
    shapes.push_back(tensor.rank());
    shapes.insert(shapes.end(), tensor.shape().begin(), tensor.shape().end());
    bytes.insert(bytes.end(), tensor.data(), tensor.data() + tensor.byte_size());
  }
  session.set_input(tensor_,
                    Tensor::borrow({element, {static_cast<int64_t>(bytes.size() / size_of(element))}}, bytes.data()));
  session.set_input(tensor_ + 1, int64_vector(shapes));
}

Value Port::keys() const {
  std::vector<int64_t> indices(texts_ ? texts_->size() : 0);
  std::iota(indices.begin(), indices.end(), 0);
  Value keys = Value::of(int64_vector(texts_ ? indices : integers_));
  keys.texts = texts_;
  return keys;
}

Value Port::read(const Session& session) const {
  const Tensor& tensor = session.output(tensor_);
  if (!kind_ || kind_ == Kind::Strings) return {.tensor = std::make_shared<Tensor>(tensor), .texts = texts_};
  Value sequence{Form::Sequence};
  const std::byte* next = tensor.data();
  if (kind_ == Kind::Maps) {
    const Value shared_keys = keys();
    for (int64_t row = 0; row < tensor.shape()[0]; ++row) {
      const Value scores = take_item(next, {tensor.element(), {tensor.shape()[1]}});
      sequence.items.push_back({.form = Form::Map, .items = {shared_keys, scores}});
    }
    return sequence;
  }
  const std::span<const int64_t> shapes = session.output(tensor_ + 1).values<int64_t>();
  for (auto entry = shapes.begin(); entry != shapes.end(); entry += 1 + *entry) {
    sequence.items.push_back(take_item(next, {tensor.element(), Shape(entry + 1, entry + 1 + *entry)}));
  }
  return sequence;
}

}  // namespace edgewise::ort
