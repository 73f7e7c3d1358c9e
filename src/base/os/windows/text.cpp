// Between UTF-8, which Edgewise uses throughout, and Windows's UTF-16.
#include "base/text.h"

#include <algorithm>
#include <array>

#include "base/os/native_path.h"
#include "base/os/windows/win32.h"

namespace edgewise {

std::wstring to_utf16(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const auto size = static_cast<int>(text.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

std::string to_utf8(std::wstring_view text) {
  std::string narrow(3 * text.size(), '\0');
  const auto size = static_cast<int>(text.size());
  narrow.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), size, narrow.data(), 3 * size, nullptr, nullptr));
  return narrow;
}

std::wstring long_path(const std::string& path) {
  constexpr size_t kLongestPlain = MAX_PATH - 13;  // That of a folder, which must leave room for a short name.
  const std::wstring wide = to_utf16(path);
  std::wstring full(GetFullPathNameW(wide.c_str(), 0, nullptr, nullptr), L'\0');
  if (full.size() <= kLongestPlain) return wide;
  full.resize(GetFullPathNameW(wide.c_str(), static_cast<DWORD>(full.size()), full.data(), nullptr));
  if (full.starts_with(LR"(\\?\)")) return full;
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

std::filesystem::path native_path(std::string_view path) { return to_utf16(path); }
std::filesystem::path system_path(std::string_view path) { return long_path(std::string(path)); }

std::string path_text(const std::filesystem::path& path) {
  std::string text = to_utf8(path.native());
  std::ranges::replace(text, '\\', '/');
  if (text.starts_with("//?/UNC/")) return "/" + text.substr(7);
  return text.starts_with("//?/") && text.find(':') == 5 ? text.substr(4) : text;
}

std::string last_error_text() {
  std::array<wchar_t, 512> text{};
  const DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr,
                                      GetLastError(), 0, text.data(), text.size(), nullptr);
  return std::string(trimmed(to_utf8({text.data(), length})));
}

}  // namespace edgewise
