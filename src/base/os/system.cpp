#include "base/os/system.h"

#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/os/file.h"

namespace edgewise {

SystemDescription describe_system() {
  utsname names{};
  uname(&names);
  SystemDescription system{names.machine, std::string(names.sysname) + " " + names.release,
                           static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN))};
  if (const auto model = try_to_read("/proc/device-tree/model")) system.board = model->substr(0, model->find('\0'));
  return system;
}

void prefer_huge_pages(std::byte* start, size_t size) { madvise(start, size, MADV_HUGEPAGE); }

}  // namespace edgewise
