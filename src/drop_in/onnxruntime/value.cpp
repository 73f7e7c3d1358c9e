#include "drop_in/onnxruntime/value.h"

#include "drop_in/onnxruntime/memory.h"
#include "drop_in/onnxruntime/table.h"

namespace edgewise::ort {
namespace {

TensorType tensor_type(const int64_t* lengths, size_t rank, Element element) {
  const std::span<const int64_t> shape = span_of(lengths, rank);
  require_argument(std::ranges::none_of(shape, [](int64_t length) { return length < 0; }),
                   "tried creating tensor with negative value in shape");
  return {data_type_of(element), {shape.begin(), shape.end()}};
}

Tensor borrowed_tensor(void* data, size_t bytes, const TensorType& type) {
  require_argument(span_of(static_cast<char*>(data), bytes).size() >= type.byte_size(),
                   "not enough space for the tensor's shape");
  return Tensor::borrow(type, data);
}

/// A value that shares no memory with the original.
Value deep_copy(Value value) {
  if (value.tensor) value.tensor = std::make_shared<Tensor>(*value.tensor);
  for (Value& item : value.items) item = deep_copy(item);
  return value;
}

size_t string_count(const Value& value) {
  require_argument(value.texts != nullptr, "the value is no tensor of strings");
  return value.tensor->size();
}

const std::string& string_at(const Value& value, size_t index) {
  require_argument(index < string_count(value), "the index of the string is out of range");
  return value.texts->at(value.tensor->data<int64_t>()[index]);
}

void copy_text(const std::string& text, void* buffer, size_t start, size_t room) {
  require_argument(start + text.size() <= room, "the buffer is too small for the strings");
  std::ranges::copy(text, span_of(static_cast<char*>(buffer), room).subspan(start).begin());
}

void add_tensor_entries(Table& table) {
  table.set("CreateTensorAsOrtValue", [](Allocator&, const int64_t* shape, size_t rank, Element element) {
    return new Value(Value::of(Tensor(tensor_type(shape, rank, element))));
  });
  table.set("CreateTensorWithDataAsOrtValue",
            [](const MemoryInfo&, void* data, size_t bytes, const int64_t* shape, size_t rank, Element element) {
              return new Value(Value::of(borrowed_tensor(data, bytes, tensor_type(shape, rank, element))));
            });
  table.set("CreateTensorWithDataAndDeleterAsOrtValue",
            [](Allocator& owner, void* data, size_t bytes, const int64_t* shape, size_t rank, Element element) {
              auto* tensor = new Tensor(borrowed_tensor(data, bytes, tensor_type(shape, rank, element)));
              const auto release = [&owner](Tensor* borrower) {
                owner.release(&owner, borrower->data());
                delete borrower;
              };
              return new Value{.tensor = {tensor, release}};
            });
  const auto data = [](const Value& value) { return value.numbers().data(); };
  table.set("GetTensorMutableData", data);
  table.set("GetTensorData", data);
  table.set("GetTensorSizeInBytes", [](const Value& value) { return value.numbers().byte_size(); });
  table.set("GetTensorMemoryInfo", [](const Value&) { return cpu_memory(); });
  table.set("GetTensorTypeAndShape", [](const Value& value) {
    require_argument(value.form == Form::Tensor, "the value is no tensor");
    return new TypeInfo(value.type());
  });
  table.set("GetTensorElementTypeAndShapeDataReference",
            [](const Value& value, Element& element, const int64_t*& lengths) {
              require_argument(value.form == Form::Tensor, "the value is no tensor");
              element = value.type().element;
              lengths = value.tensor->shape().data();
              return value.tensor->shape().size();
            });
  table.set("TensorAt", [](const Value& value, const int64_t* location, size_t rank) {
    Tensor& tensor = value.numbers();
    require_argument(span_of(location, rank).size() == tensor.shape().size(), "the location has another rank");
    size_t offset = 0;
    for (size_t axis = 0; axis < rank; ++axis) {
      require_argument(location[axis] >= 0 && location[axis] < tensor.shape()[axis], "the location is out of range");
      offset = offset * tensor.shape()[axis] + location[axis];
    }
    return tensor.data() + offset * size_of(tensor.element());
  });
}

void add_string_entries(Table& table) {
  table.set("GetStringTensorElementLength",
            [](const Value& value, size_t index) { return string_at(value, index).size(); });
  table.set("GetStringTensorElement", [](const Value& value, size_t room, size_t index, void* buffer) {
    copy_text(string_at(value, index), buffer, 0, room);
  });
  table.set("GetStringTensorDataLength", [](const Value& value) {
    size_t length = 0;
    for (size_t i = 0; i < string_count(value); ++i) length += string_at(value, i).size();
    return length;
  });
  table.set("GetStringTensorContent", [](const Value& value, void* buffer, size_t room, size_t* offsets, size_t count) {
    require_argument(span_of(offsets, count).size() == string_count(value), "there must be an offset for each string");
    size_t start = 0;
    for (size_t i = 0; i < count; ++i) {
      copy_text(string_at(value, i), buffer, start, room);
      offsets[i] = start;
      start += string_at(value, i).size();
    }
  });
}

}  // namespace

Tensor& Value::numbers() const {
  require_argument(form == Form::Tensor && !texts, "the value is no tensor of numbers");
  return *tensor;
}

TypeInfo Value::type() const {
  if (form == Form::Map) return TypeInfo::map_from(items.front().type().element);
  if (form == Form::Sequence) return TypeInfo::sequence_of(items.empty() ? TypeInfo() : items.front().type());
  return {form, texts ? Element::String : element_of(tensor->element()), tensor->shape()};
}

void add_value_entries(Table& table) {
  add_tensor_entries(table);
  add_string_entries(table);
  table.set_release<Value>("ReleaseValue");
  table.set("GetValueType", [](const Value& value) { return value.form; });
  table.set("GetTypeInfo", [](const Value& value) { return new TypeInfo(value.type()); });
  table.set("IsTensor", [](const Value& value) { return value.form == Form::Tensor ? 1 : 0; });
  table.set("IsSparseTensor", [](const Value&) { return 0; });
  table.set("HasValue", [](const Value&) { return 1; });
  table.set("GetValueCount", [](const Value& value) {
    require_argument(value.form != Form::Tensor, "the value is no sequence or map");
    return value.items.size();
  });
  table.set("GetValue", [](const Value& value, int index, Allocator*) {
    require_argument(index >= 0 && index < std::ssize(value.items), "the value has no item with that index");
    return new Value(deep_copy(value.items[index]));
  });
  table.set("CreateValue", [](const Value* const* items, size_t count, Form form) {
    if (form != Form::Sequence) throw Error(ErrorKind::Unsupported, "CreateValue makes only sequences in Edgewise");
    Value sequence{Form::Sequence};
    for (const Value* item : span_of(items, count)) sequence.items.push_back(Parameter<const Value&>::get(item));
    return new Value(std::move(sequence));
  });
}

}  // namespace edgewise::ort
