#pragma once

#include <cstddef>
#include <iosfwd>
#include <string_view>

namespace edgewise::cli {

/// A line on standard error that rewrites itself, and is erased at the end. Silent unless that is a terminal.
class Progress {
 public:
  explicit Progress(std::ostream& err);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(size_t done, size_t total, std::string_view doing);

 private:
  std::ostream& err_;
  bool on_terminal_;
};

}  // namespace edgewise::cli
