// Values on their way between Python and the engine. NumPy's C API stays behind this header.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <nanobind/nanobind.h>

#include "edgewise/tensor.h"

namespace edgewise::python {

namespace nb = nanobind;

/// Must be called once, before anything else here.
void import_numpy();

/// A caller's value as a dense, aligned array in the machine's byte order. Copies only where it has to.
class Array {
 public:
  /// Python's own lists and numbers have no width, so they take `preferred` if they are of its kind or a lesser one.
  explicit Array(nb::handle value, std::optional<DataType> preferred = {});

  /// Empty for a type that no tensor has.
  std::optional<DataType> element() const { return element_; }
  /// NumPy's name for the type.
  std::string type_name() const;
  std::span<const Py_ssize_t> dimensions() const { return dimensions_; }
  Shape shape() const { return {dimensions_.begin(), dimensions_.end()}; }
  void* data() const { return data_; }
  size_t byte_size() const;

  bool matches(const TensorType& type) const;
  /// The tensor's type must match.
  void copy_to(Tensor& tensor) const;

 private:
  nb::object array_;
  std::optional<DataType> element_;
  std::span<const Py_ssize_t> dimensions_;
  void* data_;
};

/// A copy of the values. Python's own lists and numbers become float32.
Tensor tensor_from(nb::handle value);

nb::object dtype_of(DataType element);
/// A new array with a copy of the values.
nb::object copy_of(const TensorType& type, const void* data);
/// A new array over memory that it keeps alive.
nb::object adopt(const TensorType& type, const std::shared_ptr<std::byte>& memory);
/// A writable array over the tensor's own memory, which `owner` must keep valid.
nb::object view_of(Tensor& tensor, nb::object owner);

/// Text from a model file need not be UTF-8: other bytes become lone surrogates, as they do in file names.
nb::str text_of(std::string_view text);
/// The reverse of `text_of`.
std::string bytes_of(const nb::str& text);

}  // namespace edgewise::python
