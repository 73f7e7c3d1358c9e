// Building a model into firmware with GCC, and running that under QEMU.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "aot/bundle.h"

namespace edgewise::aot {

/// QEMU counts instructions. It knows nothing of cycles, caches or wait states.
struct Measurement {
  int64_t instructions = 0;
  int64_t startup_instructions = 0;
  int64_t ram_bytes = 0;  ///< The arena, with the inputs and outputs in it, and static data.
  int64_t stack_bytes = 0;
  int64_t code_bytes = 0;  ///< With constant tables, and what it uses of the C library.
  int64_t weight_bytes = 0;
  std::vector<int64_t> layer_instructions;
  std::vector<Tensor> outputs;
  /// Two runs gave the host's integers, and floats within 1e-4. The second shows that state is carried.
  bool matches_host = false;

  int64_t flash_bytes() const { return code_bytes + weight_bytes; }
};

/// These throw if a tool is missing, and say which package has it.
Measurement measure_bundle(const Subject& subject, const CompiledModel& model, const std::vector<Tensor>& inputs);
/// For a whole .tflite file.
Measurement measure_interpreter(const Subject& subject, const Target& target, const std::vector<Tensor>& inputs);

}  // namespace edgewise::aot
