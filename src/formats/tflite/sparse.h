#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "formats/tflite/tflite_model.h"

namespace edgewise::tflite {

/// Where the stored values of a sparse tensor belong in the dense one.
class SparseLayout {
 public:
  /// Throws unless every stored value lands inside the shape, which must be valid.
  SparseLayout(const Sparsity& sparsity, const Shape& shape);

  int64_t stored_count() const { return stored_count_; }
  /// Copies the stored values, of `width` bytes each, to their places. The rest of `dense` is left alone.
  void scatter(const std::byte* stored, size_t width, std::byte* dense) const;

 private:
  struct Transfer {
    const std::byte* stored;
    size_t width;
    std::byte* dense;
  };

  /// `branch` counts the entries of the level above, and `offset` is where it begins in the dense tensor.
  void scatter_branch(const Transfer& transfer, size_t depth, int64_t branch, int64_t offset) const;

  std::vector<SparseLevel> levels_;
  std::vector<int64_t> strides_;  ///< Of each level's index, in the dense tensor.
  int64_t stored_count_ = 1;
};

}  // namespace edgewise::tflite
