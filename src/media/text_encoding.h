#pragma once

#include <string>
#include <string_view>

namespace edgewise {

/// A text file's content as UTF-8 without a byte-order mark. The file may be UTF-8, UTF-16 in either byte order, or,
/// failing those, Windows-1252.
std::string to_utf8(std::string_view file);

}  // namespace edgewise
