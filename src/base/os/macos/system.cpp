#include "base/os/system.h"

#include <ctime>

#include <mach-o/dyld.h>
#include <mach/mach.h>
#include <pthread.h>
#include <sys/utsname.h>

#include "base/os/macos/sysctl.h"
#include "base/os/path.h"
#include "base/os/process.h"

namespace edgewise {

SystemDescription describe_system() {
  utsname names{};
  uname(&names);
  return {names.machine, std::string(names.sysname) + " " + names.release,
          static_cast<int>(sysctl_number("hw.logicalcpu")), sysctl_text("hw.model")};
}

std::chrono::milliseconds coarse_time() {
  return std::chrono::milliseconds(clock_gettime_nsec_np(CLOCK_UPTIME_RAW_APPROX) / 1'000'000);
}

void prefer_huge_pages(std::byte* /*start*/, size_t /*size*/) {}

bool is_main_thread() { return pthread_main_np() != 0; }

std::string own_executable() {
  uint32_t size = 0;
  _NSGetExecutablePath(nullptr, &size);
  std::vector<char> path(size);
  _NSGetExecutablePath(path.data(), &size);
  return real_path(path.data());
}

ResidentMemory resident_memory() {
  task_vm_info_data_t info{};
  mach_msg_type_number_t count = TASK_VM_INFO_COUNT;
  if (task_info(mach_task_self(), TASK_VM_INFO, reinterpret_cast<task_info_t>(&info), &count) != KERN_SUCCESS)
    return {};
  return {static_cast<int64_t>(info.resident_size), static_cast<int64_t>(info.resident_size_peak),
          static_cast<int64_t>(info.internal)};
}

}  // namespace edgewise
