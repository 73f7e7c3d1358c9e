#include "backends/gpu_acc/memory.h"

#include <algorithm>

namespace edgewise::gpu_acc {

BufferPlan plan_buffers(const Recorder& recorded, std::span<const int> uploaded, std::span<const int> downloaded) {
  std::vector<std::vector<int>> uses{{uploaded.begin(), uploaded.end()}};
  for (const Launch& launch : recorded.launches) {
    std::vector<int>& blocks = uses.emplace_back();
    for (const Argument& argument : launch.arguments) {
      const auto* given = std::get_if<TensorArgument>(&argument);
      if (given != nullptr && given->tensor.block >= 0) blocks.push_back(given->tensor.block);
    }
  }
  uses.emplace_back(downloaded.begin(), downloaded.end());
  std::vector<size_t> last_use(recorded.block_sizes.size());
  for (size_t time = 0; time < uses.size(); ++time) {
    for (const int block : uses[time]) last_use[block] = time;
  }

  constexpr size_t kNone = SIZE_MAX;
  BufferPlan plan{.of_block = std::vector(last_use.size(), kNone)};
  std::vector<size_t> busy_until;
  for (size_t time = 0; time < uses.size(); ++time) {
    for (const int block : uses[time]) {
      if (plan.of_block[block] != kNone) continue;
      // The smallest free buffer that is large enough, or else the largest, which grows.
      const size_t size = recorded.block_sizes[block];
      const auto misfit = [&](size_t buffer) {
        const size_t has = plan.sizes[buffer];
        return std::pair(has < size, std::max(has, size) - std::min(has, size));
      };
      size_t best = kNone;
      for (size_t buffer = 0; buffer < plan.sizes.size(); ++buffer) {
        if (busy_until[buffer] < time && (best == kNone || misfit(buffer) < misfit(best))) best = buffer;
      }
      if (best == kNone) {
        best = plan.sizes.size();
        plan.sizes.push_back(0);
        busy_until.push_back(0);
      }
      plan.sizes[best] = std::max(plan.sizes[best], size);
      busy_until[best] = last_use[block];
      plan.of_block[block] = best;
    }
  }
  return plan;
}

}  // namespace edgewise::gpu_acc
