// What a process is started with, on every system but Windows.
#include <cerrno>
#include <cstdlib>

#include <sys/stat.h>
#include <unistd.h>

#include "base/os/process.h"
#include "base/os/system.h"

namespace edgewise {

int process_id() { return getpid(); }

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

std::vector<std::string> start_program(int argc, char** argv) { return {argv, argv + argc}; }

bool standard_error_is_terminal() { return isatty(STDERR_FILENO) != 0; }

std::string folder_for_temporaries() {
  const std::string given = environment_variable("TMPDIR").value_or("");
  return given.empty() ? "/tmp" : given;
}

bool make_private_folder(const std::string& path, std::error_code& error) {
  error.assign(mkdir(path.c_str(), 0700) == 0 ? 0 : errno, std::generic_category());
  return !error;
}

}  // namespace edgewise
