#include "cli/common/machine.h"

#include "base/os/cores.h"
#include "base/os/system.h"

namespace edgewise {

Json describe_machine() {
  const SystemDescription system = describe_system();
  Json json = {{"architecture", system.architecture},
               {"cpu", processor_name()},
               {"cores", system.online_cores},
               {"system", system.kernel}};
  if (system.board) json.set("board", *system.board);
  return json;
}

}  // namespace edgewise
