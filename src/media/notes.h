// How this folder tells the user what it did to their files, and why it would not.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"

namespace edgewise {

/// Short phrases, in the order in which things were done: "resampled from 44100 to 16000 Hz".
using Notes = std::vector<std::string>;

/// Fails with InvalidArgument unless the condition holds.
template <typename... Args>
void require_input(bool condition, fmt::format_string<const Args&...> format, const Args&... arguments) {
  if (!condition) throw_formatted(ErrorKind::InvalidArgument, format, fmt::make_format_args(arguments...));
}

}  // namespace edgewise
