#include "plan/arena.h"

#include <algorithm>
#include <vector>

#include "base/bytes.h"

namespace edgewise {
namespace {

/// Finds the placed buffers that are alive during some steps. Most buffers are short-lived, and those are looked up by
/// their first step, which keeps planning linear in the length of the graph.
class Timeline {
 public:
  explicit Timeline(size_t steps) : short_lived_(steps) {}

  bool has_room_for(const ArenaBuffer& buffer) const { return is_short(buffer) || long_lived_.size() < kMostLongLived; }

  void add(const ArenaBuffer* buffer) {
    (is_short(*buffer) ? short_lived_[buffer->first_step] : long_lived_).push_back(buffer);
  }

  void find_alive_with(const ArenaBuffer& buffer, std::vector<const ArenaBuffer*>& found) const {
    found.clear();
    const auto collect = [&](const std::vector<const ArenaBuffer*>& candidates) {
      for (const ArenaBuffer* other : candidates) {
        if (other->first_step <= buffer.last_step && buffer.first_step <= other->last_step) found.push_back(other);
      }
    };
    collect(long_lived_);
    for (size_t step = buffer.first_step - std::min(buffer.first_step, kShortLife); step <= buffer.last_step; ++step) {
      collect(short_lived_[step]);
    }
  }

 private:
  static constexpr size_t kShortLife = 32;
  static constexpr size_t kMostLongLived = 512;

  static bool is_short(const ArenaBuffer& buffer) { return buffer.last_step - buffer.first_step <= kShortLife; }

  std::vector<std::vector<const ArenaBuffer*>> short_lived_;
  std::vector<const ArenaBuffer*> long_lived_;
};

size_t end_of(const ArenaBuffer& buffer) {
  return buffer.offset + (buffer.size + kAlignment - 1) / kAlignment * kAlignment;
}

}  // namespace

size_t pack_arena(std::span<ArenaBuffer> buffers) {
  std::vector<ArenaBuffer*> order;
  size_t steps = 0;
  for (ArenaBuffer& buffer : buffers) {
    buffer.offset = 0;
    if (buffer.size > 0) order.push_back(&buffer);
    steps = std::max(steps, buffer.last_step + 1);
  }
  std::ranges::stable_sort(order, std::greater(), &ArenaBuffer::size);

  Timeline placed(steps);
  std::vector<const ArenaBuffer*> neighbours;
  size_t total = 0;
  std::vector<ArenaBuffer*> unshared;
  for (ArenaBuffer* buffer : order) {
    if (!placed.has_room_for(*buffer)) {
      unshared.push_back(buffer);
      continue;
    }
    placed.find_alive_with(*buffer, neighbours);
    std::ranges::sort(neighbours, std::less(), &ArenaBuffer::offset);
    for (const ArenaBuffer* neighbour : neighbours) {
      if (end_of(*buffer) <= neighbour->offset) break;
      buffer->offset = std::max(buffer->offset, end_of(*neighbour));
    }
    placed.add(buffer);
    total = std::max(total, end_of(*buffer));
  }
  // So many long lives mean a very wide graph, in which they overlap anyway.
  for (ArenaBuffer* buffer : unshared) {
    buffer->offset = total;
    total = end_of(*buffer);
  }
  return total;
}

}  // namespace edgewise
