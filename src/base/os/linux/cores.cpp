#include "base/os/linux/cores.h"

#include <algorithm>
#include <cstdlib>

#include <sched.h>

#include "base/error.h"
#include "base/os/file.h"
#include "base/os/linux/cpu_quota.h"
#include "base/os/linux/cpuinfo.h"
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

void set_allowed_cores(const std::vector<int>& cores) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int core : cores) CPU_SET(core, &set);
  sched_setaffinity(0, sizeof set, &set);
}

CoreRating rate_core_in(const std::string& sysfs, int core) {
  const auto siblings = try_to_read(fmt::format("{}/cpu{}/topology/thread_siblings_list", sysfs, core));
  return {core_speed(sysfs, core), siblings ? static_cast<int>(std::strtol(siblings->c_str(), nullptr, 10)) : core};
}

CoreRating rate_core(int core) { return rate_core_in("/sys/devices/system/cpu", core); }

std::optional<double> cpu_quota() { return cpu_quota("/proc/self"); }

}  // namespace edgewise
