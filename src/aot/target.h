// The microcontrollers that bundles are made for.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace edgewise::aot {

enum class Isa : uint8_t { Plain, Dsp, Helium };

/// A machine of QEMU's, with the addresses that micro/board/mps.ld needs.
struct Board {
  std::string_view machine;
  uint32_t code, weights, ram, counter;
  double ticks_per_instruction;  ///< At 128 ns an instruction.
};

struct Toolchain {
  std::string_view compiler, emulator;
  std::string_view emulator_options;
  std::string_view packages;  ///< Debian's.
};

struct Target {
  std::string_view name;
  Isa isa;
  bool widens;  ///< Its convolutions keep a wider copy of their patches.
  // How it is measured.
  std::string_view cpu;
  std::string_view flags;
  const Toolchain& toolchain;
  Board board;
};

std::span<const Target> targets();
/// "cortex-m4, cortex-m7, ..."
std::string target_names();
/// In any letter case. Null if there is none.
const Target* find_target(std::string_view name);

}  // namespace edgewise::aot
