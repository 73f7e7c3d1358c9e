#include "graph/constant.h"

#include "base/os/file.h"

namespace edgewise {

Constant::Constant(Bytes stored, Recipe recipe, int depth, std::shared_ptr<const Provenance> provenance)
    : stored_(std::move(stored)), recipe_(std::move(recipe)), depth_(depth), provenance_(std::move(provenance)) {}

ConstantPtr Constant::stored(Bytes bytes, size_t alignment) {
  if (reinterpret_cast<uintptr_t>(bytes.data()) % alignment == 0) {
    return std::make_shared<Constant>(std::move(bytes), nullptr, 0);
  }
  const auto aligned_copy = [bytes] {
    Bytes copy = Bytes::copy_of(bytes.data(), bytes.size());
    edgewise::release_pages(bytes);
    return copy;
  };
  return std::make_shared<Constant>(std::move(bytes), aligned_copy, 1);
}

ConstantPtr Constant::computed(Recipe recipe, int depth) {
  return std::make_shared<Constant>(Bytes(), std::move(recipe), depth);
}

Bytes Constant::bytes() const {
  if (!recipe_) return stored_;
  const std::lock_guard lock(mutex_);
  if (auto held = result_.lock()) return {std::move(held), result_size_};
  Bytes result = recipe_();
  result_ = result.shared();
  result_size_ = result.size();
  return result;
}

void Constant::release_pages() const { edgewise::release_pages(stored_); }

}  // namespace edgewise
