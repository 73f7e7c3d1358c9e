#include "base/os/cores.h"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <thread>

#include <sched.h>

#include "base/error.h"
#include "base/os/cpuinfo.h"
#include "base/os/file.h"
#include "base/text.h"

namespace edgewise {
namespace {

constexpr std::pair<long, std::string_view> kArmParts[] = {
    {0xc07, "Cortex-A7"},   {0xc09, "Cortex-A9"},   {0xc0f, "Cortex-A15"}, {0xd03, "Cortex-A53"},
    {0xd04, "Cortex-A35"},  {0xd05, "Cortex-A55"},  {0xd07, "Cortex-A57"}, {0xd08, "Cortex-A72"},
    {0xd09, "Cortex-A73"},  {0xd0a, "Cortex-A75"},  {0xd0b, "Cortex-A76"}, {0xd0c, "Neoverse-N1"},
    {0xd0d, "Cortex-A77"},  {0xd40, "Neoverse-V1"}, {0xd41, "Cortex-A78"}, {0xd44, "Cortex-X1"},
    {0xd46, "Cortex-A510"}, {0xd47, "Cortex-A710"}, {0xd48, "Cortex-X2"},  {0xd49, "Neoverse-N2"},
};

std::string arm_part_name(long implementer, long part) {
  for (const auto& [number, name] : kArmParts) {
    if (implementer == kArmLimited && number == part) return std::string(name);
  }
  return fmt::format("Arm core {:#x}:{:#x}", implementer, part);
}

/// The scheduler's own rating where it has one, else the top frequency; 0 if there is neither.
double core_speed(const std::string& sysfs, int core) {
  for (const char* file : {"cpu_capacity", "cpufreq/cpuinfo_max_freq"}) {
    if (const auto text = try_to_read(fmt::format("{}/cpu{}/{}", sysfs, core, file))) {
      return std::strtod(text->c_str(), nullptr);
    }
  }
  return 0;
}

void set_affinity(const std::vector<int>& cores) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int core : cores) CPU_SET(core, &set);
  sched_setaffinity(0, sizeof set, &set);
}

}  // namespace

std::string processor_name(std::string_view cpuinfo) {
  std::string model;
  std::vector<std::string> parts;
  for (const CoreIdentity& core : parse_cpuinfo(cpuinfo)) {
    model = core.model;
    if (core.part == 0) continue;
    const std::string name = arm_part_name(core.implementer, core.part);
    if (std::ranges::count(parts, name) == 0) parts.push_back(name);
  }
  return parts.empty() ? model : join(parts, " + ");
}

std::string processor_name() { return processor_name(read_cpuinfo()); }

std::vector<int> allowed_cores() {
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof set, &set) != 0) return {};
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &set)) cores.push_back(core);
  }
  return cores;
}

std::vector<std::vector<int>> core_clusters(const std::vector<int>& cores, const std::string& sysfs) {
  constexpr double kAlike = 0.9;  // Desktop processors let a few of their identical cores run slightly faster.
  std::vector<std::pair<double, int>> rated;
  for (const int core : cores) rated.emplace_back(core_speed(sysfs, core), core);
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

std::vector<int> worthwhile_cores(const std::vector<int>& cores, const std::string& sysfs) {
  constexpr double kLittle = 0.8;  // Where only frequencies are known, little cores reach 0.78 of the big ones'.
  std::vector<std::vector<int>> clusters = core_clusters(cores, sysfs);
  const auto speed = [&](const std::vector<int>& cluster) { return core_speed(sysfs, cluster.front()); };
  if (clusters.size() > 1 && speed(clusters.back()) < kLittle * speed(clusters.front())) clusters.pop_back();

  std::vector<int> chosen;
  std::set<std::string> physical_cores;
  for (const std::vector<int>& cluster : clusters) {
    for (const int core : cluster) {
      const auto siblings = try_to_read(fmt::format("{}/cpu{}/topology/thread_siblings_list", sysfs, core));
      if (!siblings || physical_cores.insert(*siblings).second) chosen.push_back(core);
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
  set_affinity(cores);
}

CorePinning::~CorePinning() { set_affinity(before_); }

std::string core_list(const std::vector<int>& cores) {
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < cores.size(); first = ++last) {
    while (last + 1 < cores.size() && cores[last + 1] == cores[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(cores[first]) : fmt::format("{}-{}", cores[first], cores[last]));
  }
  return join(ranges, ",");
}

}  // namespace edgewise
