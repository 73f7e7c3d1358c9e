#include "base/os/process.h"

#include <array>
#include <climits>
#include <cstdlib>
#include <fstream>
#include <string>

#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"

namespace edgewise {

bool is_main_thread() { return syscall(SYS_gettid) == getpid(); }

std::string own_executable() {
  std::array<char, PATH_MAX> path{};
  if (readlink("/proc/self/exe", path.data(), path.size() - 1) < 0) {
    fail(ErrorKind::File, "cannot find this executable, because /proc is not mounted");
  }
  return path.data();
}

// getrusage will not do: its peak starts from that of the process which launched this one.
ResidentMemory resident_memory() {
  ResidentMemory memory;
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    const auto bytes = [&] { return 1024 * std::strtoll(line.c_str() + line.find(':') + 1, nullptr, 10); };
    if (line.starts_with("VmRSS:")) memory.bytes = bytes();
    if (line.starts_with("VmHWM:")) memory.peak_bytes = bytes();
    if (line.starts_with("RssAnon:")) memory.anonymous_bytes = bytes();
  }
  return memory;
}

}  // namespace edgewise
