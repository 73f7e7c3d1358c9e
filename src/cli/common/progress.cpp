#include "cli/common/progress.h"

#include <iostream>

#include "base/error.h"
#include "base/os/process.h"

namespace edgewise::cli {

Progress::Progress(std::ostream& err) : err_(err), on_terminal_(&err == &std::cerr && standard_error_is_terminal()) {}

Progress::~Progress() {
  if (on_terminal_) err_ << "\r\033[K" << std::flush;
}

void Progress::show(size_t done, size_t total, std::string_view doing) {
  constexpr size_t kWidest = 60;  // A line that wraps cannot be rewritten.
  if (on_terminal_) err_ << fmt::format("\r\033[K[{}/{}] {:.{}}", done, total, printable(doing), kWidest) << std::flush;
}

}  // namespace edgewise::cli
