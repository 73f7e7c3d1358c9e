// This process: what it is, and what it has used so far.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace edgewise {

/// For main() to call first: gives the command line in UTF-8, and makes the standard streams carry bytes unchanged.
std::vector<std::string> start_program(int argc, char** argv);

std::optional<std::string> environment_variable(const char* name);

int process_id();
bool is_main_thread();
/// The running executable's path.
std::string own_executable();
bool standard_error_is_terminal();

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
