// Throwing Error with a formatted message.
#pragma once

#include <string>
#include <string_view>

#include <fmt/core.h>

#include "edgewise/error.h"

namespace edgewise {

[[noreturn]] void throw_formatted(ErrorKind kind, fmt::string_view format, fmt::format_args arguments);

template <typename... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<const Args&...> format, const Args&... arguments) {
  throw_formatted(kind, format, fmt::make_format_args(arguments...));
}

/// Fails with InvalidModel unless the condition holds.
template <typename... Args>
void require(bool condition, fmt::format_string<const Args&...> format, const Args&... arguments) {
  if (!condition) throw_formatted(ErrorKind::InvalidModel, format, fmt::make_format_args(arguments...));
}

/// Fails with Unsupported unless the condition holds.
template <typename... Args>
void require_supported(bool condition, fmt::format_string<const Args&...> format, const Args&... arguments) {
  if (!condition) throw_formatted(ErrorKind::Unsupported, format, fmt::make_format_args(arguments...));
}

/// Fails with InvalidArgument unless the condition holds.
template <typename... Args>
void require_input(bool condition, fmt::format_string<const Args&...> format, const Args&... arguments) {
  if (!condition) throw_formatted(ErrorKind::InvalidArgument, format, fmt::make_format_args(arguments...));
}

/// The same error, with "`context`: " before its message.
Error with_context(const Error& error, std::string_view context);

/// The text with control characters and invalid UTF-8 escaped, so that a name from a file stays one printable line.
std::string printable(std::string_view text);

}  // namespace edgewise
