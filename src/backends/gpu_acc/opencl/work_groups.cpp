#include "backends/gpu_acc/opencl/work_groups.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "backends/gpu_acc/opencl/device.h"
#include "base/checked.h"
#include "base/disk_cache.h"

namespace edgewise::gpu_acc {
namespace {

using Group = std::array<size_t, 2>;

constexpr std::string_view kGroupCache = "opencl-groups";
/// Slices by pixels. From two of Mali's warps to two of Adreno's waves, and from sharing weights to sharing inputs.
constexpr Group kGroupShapes[] = {{4, 8}, {2, 32}, {8, 8}, {32, 2}, {1, 128}, {4, 32}, {16, 8}};

Group within(Group group, Group most, size_t most_items) {
  for (const int i : {0, 1}) group[i] = std::min(group[i], std::bit_floor(std::max<size_t>(most[i], 1)));
  while (group[0] * group[1] > most_items) group[group[0] > group[1] ? 0 : 1] /= 2;
  return group;
}

void set_sizes(Call& call, std::array<int64_t, 3> items, Group group) {
  call.local = {group[0], group[1], 1};
  for (const int i : {0, 1, 2}) call.global[i] = round_up(items[i], static_cast<int64_t>(call.local[i]));
}

std::string text_of(Group group) { return fmt::format("{} x {}", group[0], group[1]); }

Group quickest(Call call, const Grid& grid, const std::vector<Group>& candidates, Queue& queue) {
  Group winner = candidates.front();
  double best = std::numeric_limits<double>::infinity();
  for (int round = 0; round < 2; ++round) {
    for (const Group group : candidates) {
      set_sizes(call, grid.items, group);
      const double seconds = queue.run_timed({.calls = {call}}, {});
      if (seconds < best) std::tie(best, winner) = std::pair(seconds, group);
    }
  }
  return winner;
}

}  // namespace

void WorkGroups::fit(Call& call, const std::string& kernel_name, const Grid& grid, Queue& queue) {
  const Traits& traits = device_.info.traits;
  const size_t most_items = std::max<size_t>(
      query<size_t>(device_.api.GetKernelWorkGroupInfo, call.kernel.get(), device_.info.id, CL_KERNEL_WORK_GROUP_SIZE),
      1);
  const auto allowed = [&](Group group) {
    return within(group, {traits.largest_group[0], traits.largest_group[1]}, most_items);
  };
  if (grid.team > 0) {
    const Group group = allowed({kLargestTeam, 1});
    return set_sizes(call, {grid.items[0] * static_cast<int64_t>(std::min<size_t>(grid.team, group[0])), 1, 1}, group);
  }
  if (!traits.is_gpu) return set_sizes(call, grid.items, allowed(kGroupShapes[0]));

  const Group bounds{std::bit_ceil<size_t>(grid.items[0]), std::bit_ceil<size_t>(grid.items[1])};
  std::vector<Group> candidates;
  for (const Group shape : kGroupShapes) {
    const Group group = allowed(within(shape, bounds, most_items));
    if (std::ranges::count(candidates, group) == 0) candidates.push_back(group);
  }
  if (candidates.size() == 1) return set_sizes(call, grid.items, candidates.front());

  const std::string key = fmt::format("groups 1\n{}\n{} on {}", device_.info.identity, kernel_name, text_of(bounds));
  const std::lock_guard lock(mutex_);
  std::string& winner = winners_[key];
  if (winner.empty()) winner = read_cache(kGroupCache, key).value_or("");
  if (std::ranges::count(candidates, winner, text_of) == 0) {
    winner = text_of(quickest(call, grid, candidates, queue));
    write_cache(kGroupCache, key, winner);
  }
  set_sizes(call, grid.items, *std::ranges::find(candidates, winner, text_of));
}

}  // namespace edgewise::gpu_acc
