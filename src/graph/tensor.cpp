#include "edgewise/tensor.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/bytes.h"
#include "base/checked.h"
#include "graph/types.h"

namespace edgewise {

int64_t TensorType::size() const {
  for (const int64_t dimension : shape) require(dimension >= 0, "the shape {} is not fully known", Dims{shape});
  return product(shape);
}

size_t TensorType::byte_size() const {
  const int64_t bytes = checked_multiply(size(), static_cast<int64_t>(size_of(element)));
  require_supported(bytes <= PTRDIFF_MAX, "a tensor of {} bytes does not fit in memory", bytes);
  return static_cast<size_t>(bytes);
}

Tensor::Tensor(TensorType type) {
  reset(type);
  std::memset(data_, 0, byte_size());
}

Tensor Tensor::borrow(TensorType type, void* data) {
  Tensor tensor;
  tensor.size_ = type.size();
  tensor.type_ = std::move(type);
  tensor.data_ = data;
  return tensor;
}

Tensor& Tensor::operator=(const Tensor& other) {
  if (this == &other) return *this;
  const std::shared_ptr<std::byte> previous = storage_;  // `other` may borrow from this tensor.
  reset(other.type_);
  if (size_ > 0) std::memmove(data_, other.data_, byte_size());
  return *this;
}

Tensor& Tensor::operator=(Tensor&& other) noexcept {
  std::swap(type_, other.type_);
  std::swap(size_, other.size_);
  std::swap(data_, other.data_);
  std::swap(storage_, other.storage_);
  std::swap(capacity_, other.capacity_);
  return *this;
}

void Tensor::reset(const TensorType& type) {
  validate(type);
  const size_t bytes = type.byte_size();
  if (!storage_ || bytes > capacity_) {
    // A tensor that has grown is likely to grow again.
    const size_t capacity = std::max(bytes, capacity_ + capacity_ / 4);
    storage_ = allocate(capacity);
    capacity_ = capacity;
  }
  type_ = type;
  size_ = type.size();
  data_ = storage_.get();
}

}  // namespace edgewise
