#include "base/os/cores.h"

#include <algorithm>
#include <set>
#include <thread>

#include "base/error.h"
#include "base/text.h"

namespace edgewise {

std::vector<std::vector<int>> core_clusters(const std::vector<int>& cores, const CoreRater& rate) {
  constexpr double kAlike = 0.9;  // Desktop processors let a few of their identical cores run slightly faster.
  std::vector<std::pair<double, int>> rated;
  for (const int core : cores) rated.emplace_back(rate(core).speed, core);
  std::ranges::sort(rated, std::greater());
  std::vector<std::vector<int>> clusters;
  double leader = 0;
  for (const auto& [speed, core] : rated) {
    if (clusters.empty() || speed < kAlike * leader) {
      clusters.emplace_back();
      leader = speed;
    }
    clusters.back().push_back(core);
  }
  for (std::vector<int>& cluster : clusters) std::ranges::sort(cluster);
  return clusters;
}

std::vector<int> worthwhile_cores(const std::vector<int>& cores, const CoreRater& rate) {
  constexpr double kLittle = 0.8;  // Where only frequencies are known, little cores reach 0.78 of the big ones'.
  std::vector<std::vector<int>> clusters = core_clusters(cores, rate);
  const auto speed = [&](const std::vector<int>& cluster) { return rate(cluster.front()).speed; };
  if (clusters.size() > 1 && speed(clusters.back()) < kLittle * speed(clusters.front())) clusters.pop_back();

  std::vector<int> chosen;
  std::set<int> physical_cores;
  for (const std::vector<int>& cluster : clusters) {
    for (const int core : cluster) {
      if (physical_cores.insert(rate(core).physical).second) chosen.push_back(core);
    }
  }
  std::ranges::sort(chosen);
  return chosen;
}

int within_quota(size_t threads, std::optional<double> quota) {
  const auto wanted = static_cast<double>(threads);
  return static_cast<int>(std::max(1.0, std::min(wanted, quota.value_or(wanted))));
}

int default_thread_count() {
  const size_t cores = worthwhile_cores(allowed_cores()).size();
  return within_quota(cores > 0 ? cores : std::thread::hardware_concurrency(), cpu_quota());
}

CorePinning::CorePinning(const std::vector<int>& cores) : before_(allowed_cores()) {
  for (const int core : cores) {
    if (std::ranges::count(before_, core) > 0) continue;
    fail(ErrorKind::InvalidArgument, "core {} is not one that this process may use: {}", core, core_list(before_));
  }
  set_allowed_cores(cores);
}

CorePinning::~CorePinning() { set_allowed_cores(before_); }

std::string core_list(const std::vector<int>& cores) {
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < cores.size(); first = ++last) {
    while (last + 1 < cores.size() && cores[last + 1] == cores[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(cores[first]) : fmt::format("{}-{}", cores[first], cores[last]));
  }
  return join(ranges, ",");
}

}  // namespace edgewise
