// Reaching a board through the user's own ssh or adb.
#pragma once

#include <string>
#include <vector>

#include "base/os/subprocess.h"

namespace edgewise {

/// Every member throws ErrorKind::Runtime if the board cannot be reached, or is lost.
class Connection {
 public:
  /// "ssh:[USER@]HOST[:PORT]", "adb:SERIAL", or "adb" for the only device. Throws InvalidArgument for anything else.
  explicit Connection(const std::string& address);
  ~Connection();

  /// Runs a POSIX shell script there.
  ProcessResult run(const std::string& script) { return run_with_input(script, ""); }
  /// The file appears whole or not at all, and may be executed. Its folder must exist.
  void push(const std::string& local_path, const std::string& remote_path);

 private:
  ProcessResult run_with_input(const std::string& script, std::string_view input);
  std::vector<std::string> command(std::initializer_list<std::string> words) const;

  std::vector<std::string> client_;  ///< With its options.
  std::string ssh_host_;             ///< Blank for adb.
  TemporaryFolder sockets_;
};

}  // namespace edgewise
