#include "backends/weight_cache.h"

namespace edgewise {

Bytes WeightCache::get(const ConstantPtr& weights, const std::string& layout, FunctionRef<Bytes(const Bytes&)> pack) {
  const std::lock_guard lock(mutex_);
  auto key = std::pair(weights, layout);
  if (const auto found = entries_.find(key); found != entries_.end()) return found->second;
  Bytes packed = pack(weights->bytes());
  weights->release_pages();
  ++pack_count_;
  return entries_.emplace(std::move(key), std::move(packed)).first->second;
}

void WeightCache::drop_unused() {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [](const auto& entry) { return entry.second.shared().use_count() == 1; });
}

size_t WeightCache::pack_count() const {
  const std::lock_guard lock(mutex_);
  return pack_count_;
}

}  // namespace edgewise
