#include "measure/process.h"

#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string>

namespace edgewise {

double cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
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
