// For this folder alone. On Windows, std::filesystem would take a std::string for text in the local code page.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace edgewise {

std::filesystem::path native_path(std::string_view path);
/// The same for a call to the system: on Windows a long one is made absolute, in the form that has no limit.
std::filesystem::path system_path(std::string_view path);
std::string path_text(const std::filesystem::path& path);

}  // namespace edgewise
