#include "aot/target.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace edgewise::aot {
namespace {

constexpr Toolchain kArm{"arm-none-eabi-gcc", "qemu-system-arm", "-nic none",
                         "gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-system-arm"};
constexpr Toolchain kRiscV{"riscv64-unknown-elf-gcc", "qemu-system-riscv32", "-bios none",
                           "gcc-riscv64-unknown-elf, picolibc-riscv64-unknown-elf and qemu-system-misc"};

constexpr Board kAn385{"mps2-an385", 0, 0x21000000, 0x20000000, 0x40028018, 3.2};
constexpr Board kAn386{"mps2-an386", 0, 0x21000000, 0x20000000, 0x40028018, 3.2};
constexpr Board kAn500{"mps2-an500", 0, 0x60000000, 0x20000000, 0x40028018, 3.2};
constexpr Board kAn505{"mps2-an505", 0x10000000, 0x80000000, 0x38000000, 0x50302018, 2.56};
constexpr Board kAn547{"mps3-an547", 0, 0x60000000, 0x21000000, 0x49302018, 2.56};
constexpr Board kVirt{"virt", 0x80000000, 0x81000000, 0x83000000, 0x0200BFF8, 1.28};

// QEMU has no M0+ with enough memory, and no M85. Their instructions are among the M3's, and the same as the M55's.
constexpr Target kTargets[] = {
    {"cortex-m0plus", Isa::Plain, false, "cortex-m0plus", "-mcpu=cortex-m0plus -mthumb -mfloat-abi=soft", kArm, kAn385},
    {"cortex-m4", Isa::Dsp, true, "cortex-m4", "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard", kArm, kAn386},
    {"cortex-m7", Isa::Dsp, true, "cortex-m7", "-mcpu=cortex-m7 -mthumb -mfloat-abi=hard", kArm, kAn500},
    {"cortex-m33", Isa::Dsp, true, "cortex-m33", "-mcpu=cortex-m33 -mthumb -mfloat-abi=hard", kArm, kAn505},
    {"cortex-m55", Isa::Helium, false, "cortex-m55", "-mcpu=cortex-m55 -mthumb -mfloat-abi=hard", kArm, kAn547},
    {"cortex-m85", Isa::Helium, false, "cortex-m55", "-mcpu=cortex-m55 -mthumb -mfloat-abi=hard", kArm, kAn547},
    {"rv32imc", Isa::Plain, false, "rv32imc", "-march=rv32imc -mabi=ilp32 --specs=picolibc.specs", kRiscV, kVirt},
    {"generic", Isa::Plain, true, "cortex-m3", "-mcpu=cortex-m3 -mthumb -mfloat-abi=soft", kArm, kAn385},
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
