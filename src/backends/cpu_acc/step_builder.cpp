#include "backends/cpu_acc/step_builder.h"

#include <algorithm>

#include "base/checked.h"

namespace edgewise::cpu_acc {
namespace {

/// Handing work to another core, and the cache misses that follow, cost about this much. Measured on Zen 3.
constexpr double kCyclesWorthAThread = 12'000;
/// Smaller tasks than this are not worth their set-up, just to even out the threads.
constexpr double kCyclesWorthATask = 100'000;
constexpr int kMostTasksPerThread = 4;

}  // namespace

size_t StepBuilder::operand(TensorId tensor) {
  const auto found = std::ranges::find(operands_, tensor);
  if (found != operands_.end()) return found - operands_.begin();
  operands_.push_back(tensor);
  return operands_.size() - 1;
}

int64_t StepBuilder::task_count(double cycles, int64_t most) const {
  const auto threads = static_cast<int64_t>(std::min<double>(context.threads.size(), cycles / kCyclesWorthAThread));
  if (threads <= 1 || most <= 1) return 1;
  if (most <= threads) return most;
  const auto each = static_cast<int64_t>(
      std::clamp<double>(cycles / static_cast<double>(threads) / kCyclesWorthATask, 1, kMostTasksPerThread));
  return threads * std::min(each, most / threads);
}

Slot StepBuilder::reserve(size_t& total, int64_t bytes) {
  const Slot slot{total};
  total += round_up(bytes, kAlignment);
  return slot;
}

Step StepBuilder::describe(std::vector<NodeId> nodes, std::string_view kernel) const {
  const std::vector<TensorId>& outputs = graph.nodes[nodes.back()].outputs;
  return {.nodes = std::move(nodes),
          .inputs = operands_,
          .outputs = outputs,
          .kernel = fmt::format("{} {}", kernels.name, kernel),
          .scratch_bytes = shared_bytes_ + own_bytes_ * context.threads.size()};
}

Range part_of(int64_t total, int64_t parts, int64_t index, int64_t granule) {
  if (parts == 1) return {0, total};
  const int64_t granules = divide_up(total, granule);
  return {granules * index / parts * granule, std::min(total, granules * (index + 1) / parts * granule)};
}

}  // namespace edgewise::cpu_acc
