#include "backends/weight_cache.h"

#include <algorithm>

namespace edgewise {

Bytes WeightCache::get(const ConstantPtr& weights, const std::string& layout, FunctionRef<Bytes(const Bytes&)> pack,
                       const std::vector<ConstantPtr>& includes) {
  return get(
      weights, layout, [&] { return pack(weights->bytes()); }, includes);
}

Bytes WeightCache::get(const ConstantPtr& weights, const std::string& layout, FunctionRef<Bytes()> pack,
                       const std::vector<ConstantPtr>& includes) {
  const std::lock_guard lock(mutex_);
  Entries::key_type key(weights, layout, includes);
  if (const auto found = entries_.find(key); found != entries_.end()) return found->second;
  // A lowering may make a table of scales afresh each time.
  const auto same_bytes = [](const ConstantPtr& a, const ConstantPtr& b) {
    return a->bytes().text() == b->bytes().text();
  };
  for (auto entry = entries_.lower_bound({weights, layout, {}}); entry != entries_.end(); ++entry) {
    const auto& [other_weights, other_layout, other_includes] = entry->first;
    if (other_weights != weights || other_layout != layout) break;
    if (std::ranges::equal(includes, other_includes, same_bytes)) return entry->second;
  }
  Bytes packed = pack();
  last_read_ = {};
  weights->release_pages();
  ++pack_count_;
  return entries_.emplace(std::move(key), std::move(packed)).first->second;
}

Bytes WeightCache::fact_bytes(const ConstantPtr& weights, const std::string& name,
                              FunctionRef<Bytes(const Bytes&)> find) {
  const std::lock_guard lock(mutex_);
  Entries::key_type key(weights, name, {});
  if (const auto found = facts_.find(key); found != facts_.end()) return found->second;
  last_read_ = weights->bytes();
  Bytes fact = find(last_read_);
  weights->release_pages();
  return facts_.emplace(std::move(key), std::move(fact)).first->second;
}

std::shared_ptr<std::byte> WeightCache::allocate(size_t size) {
  size = (size + kAlignment - 1) / kAlignment * kAlignment;
  allocated_ += size;
  if (allocated_ < kHugePageSize) return edgewise::allocate(size);  // A small model would not fill a huge page.
  if (size > block_size_ - block_used_) {
    constexpr size_t kBlockSize = 8 * kHugePageSize;  // What is not yet touched costs nothing.
    block_size_ = std::max(size, kBlockSize);
    block_ = edgewise::allocate(block_size_);
    block_used_ = 0;
  }
  block_used_ += size;
  // An owner of its own, so that `drop_unused` can count this weight's users.
  return {block_.get() + block_used_ - size, [block = block_](std::byte*) {}};
}

void WeightCache::drop_unused() {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [](const auto& entry) { return entry.second.shared().use_count() == 1; });
  std::erase_if(facts_, [&](const auto& fact) {
    const ConstantPtr& weights = std::get<ConstantPtr>(fact.first);
    const auto layout = entries_.lower_bound({weights, "", {}});
    return layout == entries_.end() || std::get<ConstantPtr>(layout->first) != weights;
  });
  last_read_ = {};
}

size_t WeightCache::pack_count() const {
  const std::lock_guard lock(mutex_);
  return pack_count_;
}

}  // namespace edgewise
