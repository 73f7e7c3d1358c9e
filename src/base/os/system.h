// The machine and its operating system.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <system_error>

namespace edgewise {

struct SystemDescription {
  std::string architecture;          ///< Such as "aarch64".
  std::string kernel;                ///< Its name and release.
  int online_cores;                  ///< Whether or not this process may use them.
  std::optional<std::string> board;  ///< From the device tree.
};

SystemDescription describe_system();

/// Since some moment. Good to a few milliseconds, and cheap enough to read before every kernel.
std::chrono::milliseconds coarse_time();

std::string folder_for_temporaries();
/// A new one, which only this user can enter.
bool make_private_folder(const std::string& path, std::error_code& error);

/// A hint for a range that is aligned to huge pages.
void prefer_huge_pages(std::byte* start, size_t size);

}  // namespace edgewise
