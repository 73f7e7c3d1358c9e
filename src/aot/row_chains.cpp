#include "aot/row_chains.h"

#include <algorithm>
#include <vector>

#include "aot/chain.h"

namespace edgewise::aot {
namespace {

constexpr int kLongestChain = 32;

using Choice = std::vector<const Chain*>;

/// What is in use during a layer that runs whole, if the buffers lie well.
int64_t bytes_at(const std::vector<Buffer>& buffers, int layer) {
  int64_t total = 0;
  int64_t shared = 0;
  for (const Buffer& buffer : buffers) {
    if (buffer.first_layer <= layer && layer <= buffer.last_layer) total += buffer.size;
    for (const auto& [input, lead] : buffer.overlaps) {
      if (buffer.first_layer == layer && buffers[input].last_layer == layer)
        shared = std::max(shared, std::min(buffer.size - std::min(lead, buffer.size), buffers[input].size));
    }
  }
  return total - shared;
}

class ChainChooser {
 public:
  explicit ChainChooser(const Schedule& schedule) : ending_at_(schedule.layers.size()) {
    for (int last = 0; last < std::ssize(schedule.layers); ++last) {
      whole_bytes_.push_back(bytes_at(schedule.buffers, last));
      for (int first = last - 1; first >= 0 && last - first < kLongestChain; --first) {
        for (const bool fills_tiles : {true, false}) {
          if (auto chain = Chain::of(schedule, first, last, fills_tiles)) ending_at_[last].push_back(std::move(*chain));
        }
      }
    }
  }

  /// The cheapest chains with which no layer needs more than `bytes`, if there are any.
  std::optional<Choice> within(int64_t bytes) const {
    struct Prefix {
      int64_t cost = INT64_MAX;
      const Chain* last_chain = nullptr;  ///< Null if its last layer runs whole.
    };
    std::vector<Prefix> best(whole_bytes_.size() + 1);
    best[0].cost = 0;
    for (size_t last = 0; last < whole_bytes_.size(); ++last) {
      if (whole_bytes_[last] <= bytes) best[last + 1].cost = best[last].cost;
      for (const Chain& chain : ending_at_[last]) {
        const int64_t before = best[chain.first()].cost;
        if (chain.bytes() <= bytes && before < best[last + 1].cost - chain.cost())
          best[last + 1] = {before + chain.cost(), &chain};
      }
    }
    if (best.back().cost == INT64_MAX) return std::nullopt;
    Choice choice;
    for (size_t end = whole_bytes_.size(); end > 0;) {
      const Chain* chain = best[end].last_chain;
      if (chain != nullptr) choice.push_back(chain);
      end = chain != nullptr ? chain->first() : end - 1;
    }
    return choice;
  }

  int64_t peak(const Choice& choice) const {
    std::vector<int64_t> bytes = whole_bytes_;
    for (const Chain* chain : choice) std::fill(&bytes[chain->first()], &bytes[chain->last()] + 1, chain->bytes());
    return bytes.empty() ? 0 : std::ranges::max(bytes);
  }

 private:
  std::vector<int64_t> whole_bytes_;
  std::vector<std::vector<Chain>> ending_at_;
};

}  // namespace

int64_t fit_by_rows(Schedule& schedule, int64_t limit) {
  std::vector<Buffer> best_buffers = schedule.buffers;
  int64_t least = place_buffers(best_buffers);
  if (least > limit) {
    // Each choice needs less than the one before and takes longer, so the first that fits is the quickest. The choices
    // do not depend on the limit, so the least that is reported will fit when it is asked for.
    const ChainChooser chooser(schedule);
    Choice best;
    for (std::optional<Choice> choice = Choice();
         least > limit && (choice = chooser.within(chooser.peak(*choice) - 1));) {
      // Placing takes time, so it is spared for a choice that cannot fit and is far from the least.
      const int64_t peak = chooser.peak(*choice);
      if (peak > limit && chooser.within(peak * 3 / 4)) continue;
      std::vector<Buffer> buffers = schedule.buffers;
      for (const Chain* chain : *choice) chain->change_buffers(buffers);
      const int64_t bytes = place_buffers(buffers);
      if (bytes >= least) continue;
      least = bytes;
      best = *choice;
      best_buffers = std::move(buffers);
    }
    for (const Chain* chain : best) chain->change_layers(schedule);
  }
  schedule.buffers = std::move(best_buffers);
  return least;
}

}  // namespace edgewise::aot
