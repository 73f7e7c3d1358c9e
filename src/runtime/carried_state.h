#pragma once

#include <memory>
#include <span>
#include <vector>

#include "edgewise/tensor.h"
#include "ops/paged_cache.h"

namespace edgewise {

/// The outputs that a session keeps, to be its inputs in the next run: SessionOptions::carry.
///
/// Each is dense, or lies in the pages of a cache for as long as the plans append to it in place.
class CarriedState {
 public:
  void add(TensorInfo input, TensorInfo output);
  size_t size() const { return entries_.size(); }
  /// The argument for the next run. It has a type but no values while it is paged.
  const Tensor& tensor(size_t index) const { return entries_[index].tensor; }
  PagedCache& cache(size_t index) { return entries_[index].pages; }

  void reset();
  /// After a reset, makes each tensor zeros. Its free dimensions are those of the same name among the ordinary inputs;
  /// else 0, where the output's is named otherwise, as a cache's length is; else 1.
  void start(std::span<const TensorInfo> infos, std::span<const Tensor* const> inputs);
  /// Brings each tensor into the form that the next plan works on.
  void arrange(const std::vector<bool>& paged);
  /// Throws if a result of the first run shows that its tensor's first shape was a wrong guess, or if it has another
  /// type.
  void check(size_t index, const Tensor& result) const;
  /// After a run that succeeded, for each tensor. With `memory`, the result is kept where it lies.
  void keep(size_t index, const Tensor& result, std::shared_ptr<std::byte> memory);

 private:
  struct Entry {
    TensorInfo input;
    TensorInfo output;
    Tensor tensor;
    std::shared_ptr<std::byte> memory;
    PagedCache pages;
    bool is_paged = false;
    bool is_fresh = true;
    std::vector<size_t> guessed_axes;
  };

  std::vector<Entry> entries_;
};

}  // namespace edgewise
