#include "base/os/shared_library.h"

#include <dlfcn.h>

#include "base/error.h"

namespace edgewise {

SharedLibrary::SharedLibrary(const std::string& path) : handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ != nullptr) return;
  const char* reason = dlerror();
  fail(ErrorKind::File, "{}", reason != nullptr ? reason : path);
}

void* SharedLibrary::find(const char* symbol) const { return dlsym(handle_, symbol); }

std::optional<std::string> SharedLibrary::providing(const char* symbol) {
  Dl_info library{};
  void* address = dlsym(RTLD_DEFAULT, symbol);
  if (address == nullptr || dladdr(address, &library) == 0) return std::nullopt;
  return library.dli_fname;
}

}  // namespace edgewise
