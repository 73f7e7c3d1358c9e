#include "measure/machine.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/cores.h"
#include "base/file.h"

namespace edgewise {

Json describe_machine() {
  utsname system{};
  uname(&system);
  Json json = {{"architecture", system.machine},
               {"cpu", processor_name()},
               {"cores", sysconf(_SC_NPROCESSORS_ONLN)},
               {"system", std::string(system.sysname) + " " + system.release}};
  if (const auto board = try_to_read("/proc/device-tree/model")) json.set("board", board->c_str());
  return json;
}

}  // namespace edgewise
