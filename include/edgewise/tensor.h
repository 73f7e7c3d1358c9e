#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "edgewise/export.h"

namespace edgewise {

enum class DataType : uint8_t {
  Float32,
  Float16,
  Float64,
  Int8,
  UInt8,
  Int16,
  UInt16,
  Int32,
  UInt32,
  Int64,
  UInt64,
  Bool,
  Complex64,
};

/// NumPy's name for the type, such as "float32".
EDGEWISE_API std::string_view name_of(DataType type);
/// Bytes per element.
EDGEWISE_API size_t size_of(DataType type);

/// Dimensions, outermost first. Tensors are dense and row-major.
using Shape = std::vector<int64_t>;

/// real = scale * (stored - zero_point): one pair for the whole tensor, or one per index of `axis`.
struct Quantization {
  std::vector<float> scales;
  std::vector<int32_t> zero_points;  ///< As many as `scales`.
  int axis = 0;                      ///< 0 unless there are several scales.

  bool empty() const { return scales.empty(); }
  bool per_axis() const { return scales.size() > 1; }
  /// 1 and 0 for a tensor that is not quantised.
  float scale(size_t index = 0) const { return empty() ? 1.0F : scales[per_axis() ? index : 0]; }
  int32_t zero_point(size_t index = 0) const { return empty() ? 0 : zero_points[per_axis() ? index : 0]; }

  bool operator==(const Quantization&) const = default;
};

/// Everything about a tensor but its values.
struct TensorType {
  DataType element = DataType::Float32;
  Shape shape;
  Quantization quantization;

  int rank() const { return static_cast<int>(shape.size()); }
  /// The number of elements. Throws if a dimension is negative or the product overflows.
  EDGEWISE_API int64_t size() const;
  EDGEWISE_API size_t byte_size() const;

  bool operator==(const TensorType&) const = default;
};

/// A tensor as the model file declares it.
struct TensorInfo {
  std::string name;
  TensorType type;                           ///< A dimension of -1 is the caller's to choose.
  std::vector<std::string> dimension_names;  ///< Empty, or one (possibly blank) name per dimension.
  bool has_shape = true;                     ///< False if the file does not even give the rank.
};

/// Values with their type. A copy is a deep copy.
class EDGEWISE_API Tensor {
 public:
  Tensor() = default;
  /// Filled with zero bytes.
  explicit Tensor(TensorType type);
  /// Refers to the caller's memory, which must outlive it.
  static Tensor borrow(TensorType type, void* data);

  Tensor(const Tensor& other) { *this = other; }
  Tensor& operator=(const Tensor& other);
  Tensor(Tensor&& other) noexcept { *this = std::move(other); }
  Tensor& operator=(Tensor&& other) noexcept;
  ~Tensor() = default;

  const TensorType& type() const { return type_; }
  DataType element() const { return type_.element; }
  const Shape& shape() const { return type_.shape; }
  const Quantization& quantization() const { return type_.quantization; }
  int rank() const { return type_.rank(); }
  int64_t size() const { return size_; }
  size_t byte_size() const { return static_cast<size_t>(size_) * size_of(type_.element); }

  /// False if the values are borrowed.
  bool owns_data() const { return data_ == storage_.get(); }

  /// `T` is not checked against the element type.
  template <typename T = std::byte>
  T* data() {
    return static_cast<T*>(data_);
  }
  template <typename T = std::byte>
  const T* data() const {
    return static_cast<const T*>(data_);
  }
  template <typename T>
  std::span<T> values() {
    return {data<T>(), byte_size() / sizeof(T)};
  }
  template <typename T>
  std::span<const T> values() const {
    return {data<T>(), byte_size() / sizeof(T)};
  }

  /// Takes a new type in memory of its own, which is reused when large enough. The values are then unspecified.
  void reset(const TensorType& type);
  /// Refers to other memory of the same size, which must outlive that use.
  void point_to(void* data) { data_ = data; }

 private:
  TensorType type_{.shape = {0}};
  int64_t size_ = 0;
  void* data_ = nullptr;
  std::shared_ptr<std::byte> storage_;
  size_t capacity_ = 0;
};

}  // namespace edgewise
