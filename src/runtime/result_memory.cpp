#include "runtime/result_memory.h"

#include "base/bytes.h"

namespace edgewise {

std::byte* ResultMemory::take(size_t size) {
  // A prompt's logits should not stay beside those of single tokens.
  constexpr size_t kMostWaste = 64 << 10;
  for (Block& block : blocks_) {
    if (block.size > 4 * size + kMostWaste) block = {};
  }
  if (blocks_[current_].memory.use_count() > 1) current_ = 1 - current_;
  Block& block = blocks_[current_];
  if (block.memory.use_count() != 1 || block.size < size) {
    const bool grows = block.memory && block.size < size;
    const size_t capacity = grows ? size + size / 4 : size;
    block = {};
    block = {allocate_in_small_pages(capacity), capacity};
  }
  used_ = size;
  return block.memory.get();
}

std::byte* ResultMemory::extend(std::span<const std::byte> prefix, size_t size) {
  const Block& block = blocks_[current_];
  if (!block.memory || prefix.data() != block.memory.get() || prefix.size() != used_ || size > block.size)
    return take(size);
  used_ = size;
  return block.memory.get();
}

}  // namespace edgewise
