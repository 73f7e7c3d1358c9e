// The Windows API, and what every caller of it needs.
#pragma once

#include <cerrno>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>

#include <io.h>
#include <windows.h>

#include "base/os/descriptor.h"

namespace edgewise {

std::wstring to_utf16(std::string_view text);
std::string to_utf8(std::wstring_view text);

/// Absolute and in the form that may be longer than 260 characters, where it needs that.
std::wstring long_path(const std::string& path);

/// The last error, in the system's own words.
std::string last_error_text();

/// Passes a result on, and sets errno from the last error if it is a failure.
inline bool with_errno(BOOL succeeded) {
  if (succeeded != 0) return true;
  const std::error_condition cause = std::system_category().default_error_condition(static_cast<int>(GetLastError()));
  errno = cause.category() == std::generic_category() ? cause.value() : EIO;
  return false;
}

struct CloseHandleOf {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, CloseHandleOf>;

inline HANDLE handle_of(const Descriptor& file) { return reinterpret_cast<HANDLE>(_get_osfhandle(file.get())); }

/// CreateFileW's arguments. There is no descriptor, and errno is set, if it fails.
Descriptor open_file(const std::string& path, DWORD access, DWORD sharing, DWORD disposition, DWORD flags = 0);

}  // namespace edgewise
