#include "python/src/convert.h"

#include <algorithm>
#include <array>
#include <cstring>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include "base/error.h"
#include "graph/types.h"

namespace edgewise::python {
namespace {

struct TypeRow {
  DataType element;
  int number;
  char kind;
  int size;
};

constexpr TypeRow kTypes[] = {
    {DataType::Float32, NPY_FLOAT32, 'f', 4},     {DataType::Int8, NPY_INT8, 'i', 1},
    {DataType::UInt8, NPY_UINT8, 'u', 1},         {DataType::Int64, NPY_INT64, 'i', 8},
    {DataType::Int32, NPY_INT32, 'i', 4},         {DataType::Int16, NPY_INT16, 'i', 2},
    {DataType::Float16, NPY_FLOAT16, 'f', 2},     {DataType::Float64, NPY_FLOAT64, 'f', 8},
    {DataType::UInt16, NPY_UINT16, 'u', 2},       {DataType::UInt32, NPY_UINT32, 'u', 4},
    {DataType::UInt64, NPY_UINT64, 'u', 8},       {DataType::Bool, NPY_BOOL, 'b', 1},
    {DataType::Complex64, NPY_COMPLEX64, 'c', 8},
};

const TypeRow& row_of(DataType element) { return *std::ranges::find(kTypes, element, &TypeRow::element); }

PyArrayObject* as_array(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

/// Goes by kind and size, since NumPy has two numbers for some integer types.
std::optional<DataType> element_of(PyArrayObject* array) {
  for (const TypeRow& row : kTypes) {
    if (row.kind == PyArray_DESCR(array)->kind && row.size == PyArray_ITEMSIZE(array)) return row.element;
  }
  return std::nullopt;
}

nb::object owned(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// Takes over the reference to `type`, which may be null.
nb::object dense(nb::handle value, PyArray_Descr* type) {
  return owned(PyArray_CheckFromAny(value.ptr(), type, 0, 0, NPY_ARRAY_CARRAY_RO | NPY_ARRAY_NOTSWAPPED, nullptr));
}

bool is_plain_python(PyObject* value) {
  return PyList_Check(value) || PyTuple_Check(value) || PyLong_Check(value) || PyFloat_CheckExact(value);
}

/// Whether values of one NumPy kind keep their meaning in another: integers may become floats, but not the reverse.
bool widens(char from, char to) {
  constexpr std::string_view kOrder = "bifc";
  const auto position = [&](char kind) { return kOrder.find(kind == 'u' ? 'i' : kind); };
  return position(from) <= position(to);
}

nb::object to_array(nb::handle value, std::optional<DataType> preferred) {
  if (PyArray_Check(value.ptr()) && PyArray_ISCARRAY_RO(as_array(value))) return nb::borrow(value);
  nb::object array = dense(value, nullptr);
  if (!preferred || !is_plain_python(value.ptr())) return array;
  const TypeRow& row = row_of(*preferred);
  const bool fits = PyArray_SIZE(as_array(array)) == 0 || widens(PyArray_DESCR(as_array(array))->kind, row.kind);
  if (!fits) return array;
  nb::object converted = dense(value, PyArray_DescrFromType(row.number));
  // NumPy wraps integers that are out of range, unless they are Python's own and NumPy is version 2.
  const bool is_integers = row.kind == 'i' || row.kind == 'u';
  if (is_integers && !nb::bool_(owned(PyObject_RichCompare(converted.ptr(), array.ptr(), Py_EQ)).attr("all")())) {
    const std::string message = fmt::format("a value is out of bounds for {}", *preferred);
    PyErr_SetString(PyExc_OverflowError, message.c_str());
    throw nb::python_error();
  }
  return converted;
}

/// With null `data`, the array has memory of its own.
nb::object new_array(const TensorType& type, void* data) {
  require_supported(type.rank() <= kMaxRank, "a tensor has {} dimensions, more than {}", type.rank(), kMaxRank);
  std::array<npy_intp, kMaxRank> dimensions{};
  std::ranges::copy(type.shape, dimensions.begin());
  return owned(PyArray_New(&PyArray_Type, type.rank(), dimensions.data(), row_of(type.element).number, nullptr, data, 0,
                           data != nullptr ? NPY_ARRAY_CARRAY : 0, nullptr));
}

}  // namespace

void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
}

Array::Array(nb::handle value, std::optional<DataType> preferred)
    : array_(to_array(value, preferred)),
      element_(element_of(as_array(array_))),
      dimensions_(PyArray_DIMS(as_array(array_)), static_cast<size_t>(PyArray_NDIM(as_array(array_)))),
      data_(PyArray_DATA(as_array(array_))) {}

std::string Array::type_name() const { return bytes_of(nb::str(array_.attr("dtype").attr("name"))); }

size_t Array::byte_size() const { return static_cast<size_t>(PyArray_NBYTES(as_array(array_))); }

bool Array::matches(const TensorType& type) const {
  return element_ == type.element && std::ranges::equal(dimensions_, type.shape);
}

void Array::copy_to(Tensor& tensor) const {
  // The array may be a view of this very tensor.
  if (tensor.size() > 0) std::memmove(tensor.data(), data_, tensor.byte_size());
}

Tensor tensor_from(nb::handle value) {
  const Array array(value, DataType::Float32);
  require_input(array.element().has_value(), "an array cannot hold {}", array.type_name());
  Tensor tensor({*array.element(), array.shape()});
  array.copy_to(tensor);
  return tensor;
}

nb::object dtype_of(DataType element) {
  return owned(reinterpret_cast<PyObject*>(PyArray_DescrFromType(row_of(element).number)));
}

nb::object copy_of(const TensorType& type, const void* data) {
  nb::object array = new_array(type, nullptr);
  const auto size = static_cast<size_t>(PyArray_NBYTES(as_array(array)));
  if (size > 0) std::memcpy(PyArray_DATA(as_array(array)), data, size);
  return array;
}

nb::object adopt(const TensorType& type, const std::shared_ptr<std::byte>& memory) {
  using Holder = std::shared_ptr<std::byte>;
  nb::capsule owner(new Holder(memory), [](void* holder) noexcept { delete static_cast<Holder*>(holder); });
  nb::object array = new_array(type, memory.get());
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

nb::object view_of(Tensor& tensor, nb::object owner) {
  nb::object array = new_array(tensor.type(), tensor.data());
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

nb::str text_of(std::string_view text) {
  const auto size = static_cast<Py_ssize_t>(text.size());
  return nb::borrow<nb::str>(owned(PyUnicode_DecodeUTF8(text.empty() ? "" : text.data(), size, "surrogateescape")));
}

std::string bytes_of(const nb::str& text) {
  const auto bytes = nb::borrow<nb::bytes>(owned(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape")));
  return {bytes.c_str(), bytes.size()};
}

}  // namespace edgewise::python
