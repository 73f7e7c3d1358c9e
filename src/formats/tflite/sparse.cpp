#include "formats/tflite/sparse.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/checked.h"

namespace edgewise::tflite {
namespace {

struct Axis {
  int64_t length;
  int64_t stride;
};

/// The tensor's axes, counted in blocks, and then the axes inside a block.
std::vector<Axis> blocked_axes(const Sparsity& sparsity, const Shape& shape) {
  const std::vector<int32_t>& order = sparsity.traversal_order;
  const Index strides = strides_of(shape);
  std::vector<Axis> axes;
  for (size_t i = 0; i < shape.size(); ++i) axes.push_back({shape[i], strides[i]});
  for (const int32_t blocked : sparsity.blocked_axes) {
    require(blocked >= 0 && blocked < std::ssize(shape), "its blocks lie along axis {}", blocked);
    const int64_t block = sparsity.levels[std::ranges::find(order, std::ssize(axes)) - order.begin()].dense_size;
    const Axis whole = axes[blocked];
    require(block > 0 && block <= whole.length && whole.length % block == 0, "blocks of {} do not divide {}", block,
            whole.length);
    axes[blocked] = {whole.length / block, whole.stride * block};
    axes.push_back({block, whole.stride});
  }
  return axes;
}

/// Checks a level below `branches` entries, and returns its own number of entries.
int64_t check_level(const SparseLevel& level, int64_t branches, int64_t length) {
  if (!level.compressed) {
    require(level.dense_size == length, "a dense level has {} entries for an axis of {}", level.dense_size, length);
    return checked_multiply(branches, length);
  }
  const std::vector<int32_t>& segments = level.segments;
  require(std::ssize(segments) > branches && segments.front() == 0 && std::ranges::is_sorted(segments) &&
              segments.back() <= std::ssize(level.indices),
          "its sparse segments do not fit its indices");
  for (const int32_t index : level.indices) {
    require(index >= 0 && index < length, "its sparse index {} is outside an axis of {}", index, length);
  }
  return segments[branches];
}

}  // namespace

SparseLayout::SparseLayout(const Sparsity& sparsity, const Shape& shape) : levels_(sparsity.levels) {
  require(sparsity.blocked_axes.size() <= shape.size(), "it has more blocked axes than axes");
  std::vector<int32_t> all_axes(shape.size() + sparsity.blocked_axes.size());
  std::iota(all_axes.begin(), all_axes.end(), 0);
  require(levels_.size() == all_axes.size() && std::ranges::is_permutation(sparsity.traversal_order, all_axes),
          "its sparse levels do not match its axes");
  const std::vector<Axis> axes = blocked_axes(sparsity, shape);
  for (size_t depth = 0; depth < levels_.size(); ++depth) {
    const Axis& axis = axes[sparsity.traversal_order[depth]];
    stored_count_ = check_level(levels_[depth], stored_count_, axis.length);
    require(stored_count_ <= kMaxElements, "it stores more values than it has");
    strides_.push_back(axis.stride);
  }
}

void SparseLayout::scatter(const std::byte* stored, size_t width, std::byte* dense) const {
  scatter_branch({stored, width, dense}, 0, 0, 0);
}

void SparseLayout::scatter_branch(const Transfer& transfer, size_t depth, int64_t branch, int64_t offset) const {
  if (depth == levels_.size()) {
    std::memcpy(transfer.dense + offset * transfer.width, transfer.stored + branch * transfer.width, transfer.width);
    return;
  }
  const SparseLevel& level = levels_[depth];
  const int64_t begin = level.compressed ? level.segments[branch] : branch * level.dense_size;
  const int64_t end = level.compressed ? level.segments[branch + 1] : begin + level.dense_size;
  for (int64_t entry = begin; entry < end; ++entry) {
    const int64_t index = level.compressed ? level.indices[entry] : entry - begin;
    scatter_branch(transfer, depth + 1, entry, offset + index * strides_[depth]);
  }
}

}  // namespace edgewise::tflite
