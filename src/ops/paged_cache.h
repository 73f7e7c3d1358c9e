// Attention's keys or values, kept in pages, so that adding a position moves none and wastes little.
#pragma once

#include <memory>
#include <vector>

#include "edgewise/tensor.h"

namespace edgewise {

/// A page holds this many positions of every head. Attention works on the same tiles.
inline constexpr int64_t kPagePositions = 128;

/// The storage of a float32 tensor [batch, heads, positions, size]. Its owner keeps the shape.
class PagedCache {
 public:
  /// Makes room for this shape. New positions are zeros. Any but the third axis may change only while it is empty.
  void reserve(const Shape& shape);
  /// `head` counts through the batch. Rows are consecutive up to the end of their page.
  float* row(int64_t head, int64_t position) const {
    return reinterpret_cast<float*>(pages_[position / kPagePositions].get()) +
           (head * kPagePositions + position % kPagePositions) * size_;
  }

  /// Copies `count` consecutive rows in or out, from this position on.
  void write(int64_t head, int64_t position, int64_t count, const float* rows);
  void read(int64_t head, int64_t position, int64_t count, float* rows) const;

  /// A device's own copy, if it has one, and how many of the first positions are up to date there.
  std::shared_ptr<void> copy;
  int64_t copied = 0;

 private:
  std::vector<std::shared_ptr<std::byte>> pages_;
  int64_t heads_ = 0;
  int64_t size_ = 0;
};

/// The rows of such a tensor, whether it is dense or paged.
struct CacheRows {
  const Tensor& tensor;
  const PagedCache* pages;  ///< Null if the tensor holds its own values.

  const float* row(int64_t head, int64_t position) const {
    const Shape& shape = tensor.shape();
    return pages != nullptr ? pages->row(head, position)
                            : tensor.data<float>() + (head * shape[2] + position) * shape[3];
  }
};

}  // namespace edgewise
