// Checking against the limits of include/edgewise/limits.h.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/error.h"

namespace edgewise {

enum class Limit { TensorBytes, ArenaBytes, Rank, Nodes, Nesting, ImagePixels };

/// The highest that Limit::Rank can be, so that arrays of one entry per axis have a fixed size.
inline constexpr int kMaxRank = 12;

int64_t limit(Limit which);

[[noreturn]] void throw_over_limit(Limit which, fmt::string_view format, fmt::format_args arguments);

/// Fails with Unsupported if `value` is over the limit. The message says what is too large, and gains the limit's value
/// and how to change it.
template <typename... Args>
void require_within(Limit which, int64_t value, fmt::format_string<const Args&...> format, const Args&... arguments) {
  if (value > limit(which)) throw_over_limit(which, format, fmt::make_format_args(arguments...));
}

}  // namespace edgewise
