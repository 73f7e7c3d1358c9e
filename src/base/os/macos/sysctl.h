#pragma once

#include <array>
#include <cstdint>
#include <string>

#include <sys/sysctl.h>

namespace edgewise {

/// 0 if the system has no such entry.
inline int64_t sysctl_number(const std::string& name) {
  int64_t value = 0;  // An entry of 32 bits fills its lower half.
  size_t size = sizeof value;
  return sysctlbyname(name.c_str(), &value, &size, nullptr, 0) == 0 ? value : 0;
}

/// Blank if the system has no such entry.
inline std::string sysctl_text(const std::string& name) {
  std::array<char, 256> text{};
  size_t size = text.size() - 1;
  return sysctlbyname(name.c_str(), text.data(), &size, nullptr, 0) == 0 ? text.data() : "";
}

}  // namespace edgewise
