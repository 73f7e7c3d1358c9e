#pragma once

#include <ostream>
#include <string_view>

#include "base/error.h"

namespace edgewise::compat::benchmark {

/// The tool's lines go to standard output, warnings too. Each is flushed, for whoever watches a slow board.
class Log {
 public:
  explicit Log(std::ostream& out) : out_(out) {}

  void info(std::string_view line) const { out_ << "INFO: " << printable(line) << std::endl; }
  void warning(std::string_view line) const { out_ << "WARN: " << printable(line) << std::endl; }
  void verbatim(std::string_view text) const { out_ << text << std::flush; }

 private:
  std::ostream& out_;
};

}  // namespace edgewise::compat::benchmark
