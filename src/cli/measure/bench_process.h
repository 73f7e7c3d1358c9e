// Measuring in a process of its own, here or on a board, so that start-up and memory are those of a fresh start.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "boards/board.h"
#include "cli/measure/bench.h"

namespace edgewise::cli {

/// Where `edgewise bench` runs.
class Venue {
 public:
  /// A blank address is this machine.
  explicit Venue(std::string address);

  const std::string& address() const { return address_; }
  /// `flags` go to `bench` as they are. But the model, the inputs and the trace's path come from `options`.
  /// Throws the cause if the run fails, or the board is lost. Passes on the run's warnings, but for
  /// that of noise, which is the caller's to give.
  Json measure(const BenchOptions& options, std::vector<std::string> flags);

 private:
  /// The arguments that name files, as the venue knows them.
  std::vector<std::string> file_arguments(const BenchOptions& options);

  std::string address_;
  std::unique_ptr<Board> board_;
};

/// This machine if there are no addresses. Throws UsageError for one that is malformed.
std::vector<Venue> venues_at(const std::vector<std::string>& addresses);
void add_board_flag(Parser& parser, std::vector<std::string>& addresses);

}  // namespace edgewise::cli
