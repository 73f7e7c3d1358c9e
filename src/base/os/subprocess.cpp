#include "base/os/subprocess.h"

#include <random>

#include "base/error.h"
#include "base/os/native_path.h"
#include "base/os/system.h"
#include "base/text.h"

namespace edgewise {

std::string ProcessResult::failure() const {
  if (timed_out) return "it took too long";
  const std::string_view text = trimmed(err);
  if (!text.empty()) return std::string(text.substr(text.rfind('\n') + 1));
  return crash.empty() ? fmt::format("it ended with status {}", status) : "it was ended by " + crash;
}

std::string shell_quoted(std::string_view text) { return "'" + join(split(text, '\''), R"('\'')") + "'"; }

TemporaryFolder::TemporaryFolder() {
  const std::string parent = folder_for_temporaries();
  std::random_device random;
  std::error_code error;
  do {
    path_ = fmt::format("{}/edgewise-{:08x}", parent, random());
  } while (!make_private_folder(path_, error) && error == std::errc::file_exists);
  if (error) fail(ErrorKind::File, "cannot make a temporary folder in {}: {}", parent, error.message());
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(system_path(path_), ignored);
}

}  // namespace edgewise
