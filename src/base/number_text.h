#pragma once

#include <charconv>
#include <optional>
#include <string_view>
#include <type_traits>

namespace edgewise {

/// Apple's and Emscripten's std::from_chars take only integers.
std::optional<double> real_number_in(std::string_view text);

/// Nothing unless the whole text is one number that the type can hold. The locale does not matter.
template <typename Number>
std::optional<Number> number_in(std::string_view text) {
  if constexpr (std::is_floating_point_v<Number>) {
    return real_number_in(text);
  } else {
    Number value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
  }
}

}  // namespace edgewise
