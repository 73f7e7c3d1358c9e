#pragma once

#include <string_view>

namespace edgewise {

bool is_utf8(std::string_view bytes);

/// A text file's content without its byte-order mark. Throws ErrorKind::File unless it is UTF-8.
std::string_view utf8_text(std::string_view file);

}  // namespace edgewise
