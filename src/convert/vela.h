// Running Vela, Arm's compiler for Ethos-U NPUs, and reading what it found.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/bytes.h"

namespace edgewise {

struct VelaReport {
  struct Operator {
    std::string name;
    std::string op;
    bool on_npu = true;
    std::string reason;  ///< Vela's, for leaving it on the CPU.
  };

  std::string version;
  std::string system;  ///< The memory system that Vela assumed, and how it is used.
  std::string memory_mode;
  double clock_hertz = 0;
  std::vector<Operator> operators;  ///< Those of the given file, in order.
  int npu_partitions = 0;
  int64_t sram_bytes = 0;
  int64_t dram_bytes = 0;
  int64_t flash_bytes = 0;
  int64_t compiled_bytes = 0;
  double estimated_seconds = 0;  ///< For the NPU's operators alone.
};

std::span<const std::string_view> ethos_u_targets();

/// For the content of a .tflite file. Throws if Vela is not installed, or fails.
VelaReport run_vela(const Bytes& model, const std::string& target);

}  // namespace edgewise
