// A static executable cannot load a driver: the driver would bring a second C library. The linker sends its calls here.

extern "C" {

void* __wrap_dlopen(const char* /*path*/, int /*flags*/) { return nullptr; }
const char* __wrap_dlerror() { return "this executable is static, and cannot load libraries"; }
}
