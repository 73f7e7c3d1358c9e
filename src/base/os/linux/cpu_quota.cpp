#include "base/os/linux/cpu_quota.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "base/os/file.h"
#include "base/text.h"

namespace edgewise {
namespace {

bool lists_cpu(std::string_view controllers) { return std::ranges::count(split(controllers, ','), "cpu") > 0; }

/// From lines such as "4:cpu,cpuacct:/path". That of version 2 names no controller.
std::optional<std::string> own_group(std::string_view groups, bool version_2) {
  for (const std::string& line : split(groups, '\n')) {
    const std::vector<std::string> parts = split(line, ':');
    if (parts.size() < 3 || !(version_2 ? parts[1].empty() : lists_cpu(parts[1]))) continue;
    return line.substr(parts[0].size() + parts[1].size() + 2);
  }
  return std::nullopt;
}

/// mountinfo writes spaces and backslashes in octal.
std::string unescaped_path(std::string path) {
  for (size_t at = 0; (at = path.find('\\', at)) != std::string::npos; ++at) {
    path.replace(at, 4, 1, static_cast<char>(std::strtol(path.substr(at + 1, 3).c_str(), nullptr, 8)));
  }
  return path;
}

/// Version 2 has "QUOTA PERIOD" in one file, and version 1 a file for each. No quota reads "max" or -1.
std::optional<double> quota_of_group(const std::string& folder, bool version_2) {
  const auto text = [&](const char* name) { return try_to_read(folder + name).value_or(""); };
  const std::string both = version_2 ? text("/cpu.max") : text("/cpu.cfs_quota_us") + " " + text("/cpu.cfs_period_us");
  char* rest = nullptr;
  const int64_t quota = std::strtoll(both.c_str(), &rest, 10);
  const int64_t period = std::strtoll(rest, nullptr, 10);
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<double>(quota) / static_cast<double>(period);
}

/// Where a group lies under a mount that shows the hierarchy from `root` down. Blank for the root, and for a group that
/// the mount does not show, as when a container is given its own group as the root.
std::string path_under(const std::string& group, const std::string& root) {
  const std::string prefix = root == "/" ? "" : root;
  const bool is_inside = group.starts_with(prefix + "/") && !group.starts_with("/..");
  return is_inside && group != "/" ? group.substr(prefix.size()) : "";
}

}  // namespace

std::optional<double> cpu_quota(const std::string& process) {
  const std::string groups = try_to_read(process + "/cgroup").value_or("");
  std::optional<double> tightest;
  for (const std::string& line : split(try_to_read(process + "/mountinfo").value_or(""), '\n')) {
    // "ID PARENT DEVICE ROOT PLACE ... - TYPE SOURCE OPTIONS"
    if (line.find(" - cgroup") == std::string::npos) continue;
    const std::vector<std::string> fields = split(line, ' ');
    if (fields.size() < 9) continue;
    const bool version_2 = fields[fields.size() - 3] == "cgroup2";
    const std::optional<std::string> group = own_group(groups, version_2);
    if (!group || !(version_2 || lists_cpu(fields.back()))) continue;
    for (std::string path = path_under(*group, unescaped_path(fields[3]));; path.erase(path.rfind('/'))) {
      const std::optional<double> quota = quota_of_group(unescaped_path(fields[4]) + path, version_2);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
      if (path.empty()) break;
    }
  }
  return tightest;
}

}  // namespace edgewise
