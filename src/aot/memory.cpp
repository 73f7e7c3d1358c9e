#include "aot/memory.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "base/checked.h"

namespace edgewise::aot {
namespace {

/// A buffer may not start strictly between `before` bytes below another's offset and `after` bytes above it.
struct Conflict {
  size_t other;
  int64_t before;
  int64_t after;
};

class Placer {
 public:
  explicit Placer(std::span<const Buffer> buffers) : buffers_(buffers), conflicts_(buffers.size()) {
    for (size_t a = 0; a < buffers.size(); ++a) {
      for (size_t b = 0; b < buffers.size(); ++b) {
        if (a == b || buffers[a].last_layer < buffers[b].first_layer || buffers[b].last_layer < buffers[a].first_layer)
          continue;
        if (std::min(buffers[a].scratch_of, buffers[b].scratch_of) >= 0 &&
            buffers[a].scratch_of != buffers[b].scratch_of)
          continue;
        conflicts_[a].push_back({b, distance(a, b), distance(b, a)});
        ++work_;
      }
    }
  }

  /// About how many steps one `place` takes.
  int64_t work() const { return work_ + std::ssize(buffers_) + 1; }

  /// Each in turn, as low as it can go. Returns the size.
  int64_t place(const std::vector<size_t>& order, std::vector<int64_t>& offsets) const {
    offsets.assign(buffers_.size(), -1);
    std::vector<std::pair<int64_t, int64_t>> barred;
    int64_t total = 0;
    for (const size_t index : order) {
      barred.clear();
      for (const auto& [other, before, after] : conflicts_[index]) {
        if (offsets[other] >= 0) barred.emplace_back(offsets[other] - before, offsets[other] + after);
      }
      std::ranges::sort(barred);
      int64_t offset = 0;
      for (const auto& [low, high] : barred) {
        if (low < offset && offset < high) offset = round_up(high, kBufferAlignment);
      }
      offsets[index] = offset;
      total = std::max(total, offset + buffers_[index].size);
    }
    return total;
  }

 private:
  /// How far before `upper` the buffer `lower` must start.
  int64_t distance(size_t lower, size_t upper) const {
    const Buffer& output = buffers_[lower];
    const auto overlap = std::ranges::find(output.overlaps, upper, &Buffer::Overlap::input);
    const bool allowed = overlap != output.overlaps.end() && buffers_[upper].last_layer == output.first_layer;
    return allowed ? std::min(overlap->lead, output.size) : output.size;
  }

  std::span<const Buffer> buffers_;
  std::vector<std::vector<Conflict>> conflicts_;
  int64_t work_ = 0;
};

}  // namespace

int64_t place_buffers(std::span<Buffer> buffers) {
  constexpr int64_t kWorkPerSearch = 1'000'000;
  const Placer placer(buffers);
  std::vector<size_t> by_size(buffers.size());
  std::iota(by_size.begin(), by_size.end(), 0);
  // Latest first suits chains of overlaps, in which each output lies a little below its input.
  std::vector<size_t> latest_first(by_size.rbegin(), by_size.rend());
  std::ranges::stable_sort(by_size, std::greater(), [&](size_t i) { return buffers[i].size; });

  int64_t best = INT64_MAX;
  std::vector<int64_t> offsets;
  std::minstd_rand random;
  for (std::vector<size_t> order : {latest_first, by_size}) {
    // Moves one buffer at a time to another place in the order, and keeps each move that does no harm.
    int64_t current = INT64_MAX;
    std::vector<size_t> tried = order;
    for (int64_t tries = std::min<int64_t>(kWorkPerSearch / placer.work(), 100 * std::ssize(order)); tries >= 0;
         --tries) {
      const int64_t total = placer.place(tried, offsets);
      if (total <= current) order = tried;
      current = std::min(current, total);
      for (size_t i = 0; total < best && i < buffers.size(); ++i) buffers[i].offset = offsets[i];
      best = std::min(best, total);
      if (order.empty()) break;
      tried = order;
      const auto from = tried.begin() + static_cast<ptrdiff_t>(random() % tried.size());
      const auto to = tried.begin() + static_cast<ptrdiff_t>(random() % tried.size());
      if (from < to) {
        std::rotate(from, from + 1, to + 1);
      } else {
        std::rotate(to, from, from + 1);
      }
    }
  }
  return round_up(std::max<int64_t>(best, 1), kBufferAlignment);
}

int64_t lead_of(const ew_window& window, const Sweep& sweep) {
  const int32_t pixels = ew_pixel_count(&window);
  int64_t lead = 0;
  ew_pixel pixel{};
  for (int32_t i = 0; i < pixels; ++i, ew_next_pixel(&window, &pixel)) {
    const ew_span rows = ew_span_at(&window.y, pixel.y);
    const ew_span columns = ew_span_at(&window.x, pixel.x);
    if (rows.count == 0 || columns.count == 0) continue;
    const int64_t written = std::min((i / sweep.tile + (sweep.rereads ? 1 : 0)) * sweep.tile, pixels);
    lead = std::max(lead, written * window.output_channels * sweep.output_size -
                              ew_window_start(&window, pixel.image, rows, columns) * sweep.input_size);
  }
  return lead;
}

}  // namespace edgewise::aot
