#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "base/bytes.h"
#include "base/function_ref.h"
#include "graph/constant.h"

namespace edgewise {

/// A model's packed weights, by constant and layout. Safe on any thread.
class WeightCache {
 public:
  /// Calls `pack` with the constant's bytes only if this layout of it is new.
  /// `layout` must say everything else that the result depends on.
  Bytes get(const ConstantPtr& weights, const std::string& layout, FunctionRef<Bytes(const Bytes&)> pack);

  /// Memory for a packed weight, from inside `pack`. Weights lie end to end, in the order in which a run reads them, in
  /// blocks that are large enough for huge pages: those fault in faster, and a run misses the TLB less.
  std::shared_ptr<std::byte> allocate(size_t size);

  /// Frees what no plan uses.
  void drop_unused();
  /// How often anything has been packed.
  size_t pack_count() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<ConstantPtr, std::string>, Bytes> entries_;
  size_t pack_count_ = 0;
  std::shared_ptr<std::byte> block_;
  size_t block_size_ = 0;
  size_t block_used_ = 0;
  size_t allocated_ = 0;
};

}  // namespace edgewise
