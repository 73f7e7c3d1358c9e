// What Debian 12's static C++ and unwinding libraries use, and glibc 2.31 lacks.
#include <cstdint>

#include <dlfcn.h>
#include <link.h>
#include <sys/random.h>

extern "C" {

/// False is always safe: reference counts are then atomic.
char __libc_single_threaded = 0;

uint32_t arc4random() noexcept {
  uint32_t value = 0;
  while (getrandom(&value, sizeof value, 0) != sizeof value) {
  }
  return value;
}

#if defined(DLFO_STRUCT_HAS_EH_DBASE) && !defined(__arm__)
/// The unwinder asks which object holds an address, and reads only where its frame table is.
int _dl_find_object(void* address, dl_find_object* result) noexcept {
  *result = {.dlfo_map_start = address};
  const auto search = [](dl_phdr_info* object, size_t, void* data) {
    auto& found = *static_cast<dl_find_object*>(data);
    const uintptr_t offset = reinterpret_cast<uintptr_t>(found.dlfo_map_start) - object->dlpi_addr;
    bool holds = false;
    found.dlfo_eh_frame = nullptr;
    for (int i = 0; i < object->dlpi_phnum; ++i) {
      const auto& segment = object->dlpi_phdr[i];
      if (segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz) holds = true;
      if (segment.p_type == PT_GNU_EH_FRAME)
        found.dlfo_eh_frame = reinterpret_cast<void*>(object->dlpi_addr + segment.p_vaddr);
    }
    return holds ? 1 : 0;
  };
  return dl_iterate_phdr(search, result) != 0 ? 0 : -1;
}
#endif
}
