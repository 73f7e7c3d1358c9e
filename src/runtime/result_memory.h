#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>

namespace edgewise {

/// Memory for one output, which a caller may keep for as long as it likes. A block is written again only once nobody
/// else holds it. Two suffice for a loop that feeds each result back, and spare it the page faults of fresh memory.
class ResultMemory {
 public:
  /// Makes a block of at least this size the current one.
  std::byte* take(size_t size);
  /// The same for a result that begins with `prefix`. If that is the whole of the last result, and there is room after
  /// it, the block stays: whoever holds it sees none of their bytes change.
  std::byte* extend(std::span<const std::byte> prefix, size_t size);
  /// Null until `take` is called.
  const std::shared_ptr<std::byte>& current() const { return blocks_[current_].memory; }

 private:
  struct Block {
    std::shared_ptr<std::byte> memory;
    size_t size = 0;
  };

  std::array<Block, 2> blocks_;
  size_t current_ = 0;
  size_t used_ = 0;  ///< Of the current block.
};

}  // namespace edgewise
