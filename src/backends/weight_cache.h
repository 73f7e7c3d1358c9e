#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "base/bytes.h"
#include "base/function_ref.h"
#include "graph/constant.h"

namespace edgewise {

/// A model's packed weights, by constant and layout. Safe on any thread.
class WeightCache {
 public:
  /// Calls `pack` with the constant's bytes only if this layout of it is new.
  /// `layout` must say everything else that the result depends on, apart from the other constants that it `includes`.
  Bytes get(const ConstantPtr& weights, const std::string& layout, FunctionRef<Bytes(const Bytes&)> pack,
            const std::vector<ConstantPtr>& includes = {});

  /// The same for a `pack` that reads what it needs by itself.
  Bytes get(const ConstantPtr& weights, const std::string& layout, FunctionRef<Bytes()> pack,
            const std::vector<ConstantPtr>& includes = {});

  /// The same for something small that a kernel is chosen by. It lasts as long as any layout of the constant does.
  template <typename Fact>
  Fact fact(const ConstantPtr& weights, const std::string& name, FunctionRef<Fact(const Bytes&)> find) {
    return *fact_bytes(weights, name, [&](const Bytes& values) {
              const Fact found = find(values);
              return Bytes::copy_of(&found, sizeof found);
            }).template data<Fact>();
  }

  /// Memory for a packed weight, from inside `pack`. Weights lie end to end, in the order in which a run reads them, in
  /// blocks that are large enough for huge pages: those fault in faster, and a run misses the TLB less.
  std::shared_ptr<std::byte> allocate(size_t size);

  /// Frees what no plan uses.
  void drop_unused();
  /// How often anything has been packed.
  size_t pack_count() const;

 private:
  using Entries = std::map<std::tuple<ConstantPtr, std::string, std::vector<ConstantPtr>>, Bytes>;

  Bytes fact_bytes(const ConstantPtr& weights, const std::string& name, FunctionRef<Bytes(const Bytes&)> find);

  mutable std::mutex mutex_;
  Entries entries_;
  Entries facts_;
  Bytes last_read_;  ///< Packing usually follows a fact, and should not compute the constant again.
  size_t pack_count_ = 0;
  std::shared_ptr<std::byte> block_;
  size_t block_size_ = 0;
  size_t block_used_ = 0;
  size_t allocated_ = 0;
};

}  // namespace edgewise
