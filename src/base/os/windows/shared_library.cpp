#include "base/os/shared_library.h"

#include "base/error.h"
#include "base/os/path.h"
#include "base/os/windows/win32.h"

namespace edgewise {
namespace {

/// A bare name is looked for beside the executable and in the system's folder, but never in the working one.
HMODULE load(const std::string& path) {
  if (folder_of(path).empty()) return LoadLibraryExW(to_utf16(path).c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  std::string full = absolute_path(path);
  std::ranges::replace(full, '/', '\\');
  return LoadLibraryExW(to_utf16(full).c_str(), nullptr,
                        LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR);
}

}  // namespace

SharedLibrary::SharedLibrary(const std::string& path) : handle_(load(path)) {
  if (handle_ == nullptr) fail(ErrorKind::File, "{}: {}", path, last_error_text());
}

void* SharedLibrary::find(const char* symbol) const {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), symbol));
}

// Windows has no scope that holds every library's symbols.
std::optional<std::string> SharedLibrary::providing(const char* /*symbol*/) { return std::nullopt; }

}  // namespace edgewise
