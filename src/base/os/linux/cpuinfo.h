#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace edgewise {

/// What /proc/cpuinfo says of one core.
struct CoreIdentity {
  long number = 0;
  std::string model;  ///< Blank on most Arm systems, which have the three codes instead.
  long implementer = 0;
  long variant = 0;
  long part = 0;
};

inline constexpr long kArmLimited = 0x41;

std::vector<CoreIdentity> parse_cpuinfo(std::string_view text);
/// Blank if it cannot be read.
std::string read_cpuinfo();

}  // namespace edgewise
