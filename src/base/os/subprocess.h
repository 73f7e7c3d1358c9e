// Running other programs. No shell is involved, so arguments need no quoting.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace edgewise {

struct ProcessOptions {
  std::string_view input;      ///< All that the program reads from standard input.
  double timeout_seconds = 0;  ///< 0 waits for ever.
};

struct ProcessResult {
  int status = 0;  ///< Not 0 after a crash.
  bool timed_out = false;
  std::string out;
  std::string err;
  std::string crash;  ///< Such as "a signal (Killed)". Blank if it ended by itself.

  /// For a message: its last line on standard error, or else how it ended.
  std::string failure() const;
};

/// Looks `command[0]` up in PATH. Throws ErrorKind::File if it cannot be started.
ProcessResult run_process(const std::vector<std::string>& command, const ProcessOptions& options = {});

/// The path that `run_process` would use.
std::optional<std::string> find_program(const std::string& name);

/// One word for a POSIX shell, such as that at the far end of ssh.
std::string shell_quoted(std::string_view text);

/// A new, private folder, removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return (path_ + "/").append(name); }

 private:
  std::string path_;
};

}  // namespace edgewise
