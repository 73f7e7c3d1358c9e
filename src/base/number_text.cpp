#include "base/number_text.h"

#include <cmath>

#include <fast_float/fast_float.h>

namespace edgewise {

std::optional<double> real_number_in(std::string_view text) {
  double value = 0;
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  // Before version 4, it reports no overflow.
  const bool overflows = std::isinf(value) && text.find_first_of("iI") == std::string_view::npos;
  return error == std::errc() && end == text.data() + text.size() && !overflows ? std::optional(value) : std::nullopt;
}

}  // namespace edgewise
