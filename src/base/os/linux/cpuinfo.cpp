#include "base/os/linux/cpuinfo.h"

#include <cstdlib>

#include "base/os/file.h"
#include "base/text.h"

namespace edgewise {

std::vector<CoreIdentity> parse_cpuinfo(std::string_view text) {
  std::vector<CoreIdentity> cores;
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view key = trimmed(line.substr(0, line.find(':')));
    const std::string value(trimmed(line.substr(line.find(':') + 1)));
    const long number = std::strtol(value.c_str(), nullptr, 0);
    if (key == "processor") cores.push_back({.number = number});
    if (cores.empty()) continue;
    if (key == "model name") cores.back().model = value;
    if (key == "CPU implementer") cores.back().implementer = number;
    if (key == "CPU variant") cores.back().variant = number;
    if (key == "CPU part") cores.back().part = number;
  }
  return cores;
}

std::string read_cpuinfo() { return try_to_read("/proc/cpuinfo").value_or(""); }

}  // namespace edgewise
