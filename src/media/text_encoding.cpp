#include "media/text_encoding.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace edgewise {

bool is_utf8(std::string_view bytes) {
  try {
    return !nlohmann::json(bytes).dump().empty();  // Its serialiser validates.
  } catch (const nlohmann::json::type_error&) {
    return false;
  }
}

std::string_view utf8_text(std::string_view file) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (!is_utf8(file) || file.find('\0') != std::string_view::npos) {
    fail(ErrorKind::File, "it is not UTF-8 text; save it with the encoding UTF-8");
  }
  while (file.starts_with(kByteOrderMark)) file.remove_prefix(kByteOrderMark.size());
  return file;
}

}  // namespace edgewise
