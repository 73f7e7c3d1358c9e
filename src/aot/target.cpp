#include "aot/target.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace edgewise::aot {
namespace {

constexpr Target kTargets[] = {
    {"cortex-m4", Isa::Dsp, "cortex-m4", true, {"mps2-an386", 0, 0x21000000, 0x20000000, 0x40028018, 3.2}},
    {"cortex-m7", Isa::Dsp, "cortex-m7", true, {"mps2-an500", 0, 0x60000000, 0x20000000, 0x40028018, 3.2}},
    {"cortex-m33", Isa::Dsp, "cortex-m33", true, {"mps2-an505", 0x10000000, 0x80000000, 0x38000000, 0x50302018, 2.56}},
    {"cortex-m55", Isa::Helium, "cortex-m55", true, {"mps3-an547", 0, 0x60000000, 0x21000000, 0x49302018, 2.56}},
    {"generic", Isa::Plain, "cortex-m3", false, {"mps2-an385", 0, 0x21000000, 0x20000000, 0x40028018, 3.2}},
};

}  // namespace

std::span<const Target> targets() { return kTargets; }

std::string target_names() {
  std::vector<std::string> names;
  for (const Target& target : kTargets) names.emplace_back(target.name);
  return join(names, ", ");
}

const Target* find_target(std::string_view name) {
  const Target* found = std::ranges::find(kTargets, lower_case(name), &Target::name);
  return found != std::end(kTargets) ? found : nullptr;
}

}  // namespace edgewise::aot
