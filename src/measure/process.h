// What this process has used so far.
#pragma once

#include <cstdint>

namespace edgewise {

/// Summed over its threads.
double cpu_seconds();

struct ResidentMemory {
  int64_t bytes = 0;
  int64_t peak_bytes = 0;
  int64_t anonymous_bytes = 0;  ///< The part of `bytes` that no file backs.
};

/// Counts the touched pages of mapped files too. Zero where the system does not say.
ResidentMemory resident_memory();

}  // namespace edgewise
