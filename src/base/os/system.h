// The machine and its operating system.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace edgewise {

struct SystemDescription {
  std::string architecture;          ///< Such as "aarch64".
  std::string kernel;                ///< Its name and release.
  int online_cores;                  ///< Whether or not this process may use them.
  std::optional<std::string> board;  ///< From the device tree.
};

SystemDescription describe_system();

/// A hint for a range that is aligned to huge pages.
void prefer_huge_pages(std::byte* start, size_t size);

}  // namespace edgewise
