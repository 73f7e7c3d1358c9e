// Stands in for the Pixel's OpenCL library, and for Android's loader of vendors' libraries.
#include <string_view>

#include <dlfcn.h>

namespace {

void* real_library = nullptr;

}  // namespace

extern "C" {

[[gnu::visibility("default")]] void enableOpenCL() { real_library = dlopen("libOpenCL.so.1", RTLD_NOW); }

[[gnu::visibility("default")]] void* loadOpenCLPointer(const char* name) {
  return real_library != nullptr ? dlsym(real_library, name) : nullptr;
}

[[gnu::visibility("default")]] void* android_load_sphal_library(const char* name, int flags) {
  return std::string_view(name) == "libOpenCL-hidden.so" ? dlopen("libvndksupport.so", flags) : nullptr;
}
}
