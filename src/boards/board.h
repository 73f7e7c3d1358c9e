#pragma once

#include <map>
#include <string>
#include <vector>

#include "boards/connection.h"

namespace edgewise {

/// Another machine that runs the `edgewise` executable for us. Files are kept there under their hashes, so that each is
/// sent once. Nothing is asked of it until it is used.
class Board {
 public:
  explicit Board(const std::string& address) : connection_(address) {}

  /// Returns the file's path on the board. `companions` are paths from its folder, and keep their places beside it.
  std::string send(const std::string& path, const std::vector<std::string>& companions = {});
  /// Sends the executable that suits the board, and runs it with this process's EDGEWISE_BACKENDS and the like.
  ProcessResult run_edgewise(const std::vector<std::string>& arguments);
  /// A path on the board for a result, which `take` then reads and removes.
  std::string scratch_path();
  std::string take(const std::string& remote_path);

 private:
  void probe();
  const std::string& executable();

  Connection connection_;
  std::string folder_;                 ///< Ours on the board.
  std::vector<std::string> flavours_;  ///< The kinds of executable that it can run, the best first.
  std::string executable_;
  std::map<std::string, std::string> sent_;
};

}  // namespace edgewise
