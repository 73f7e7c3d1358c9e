#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace edgewise {

uint32_t crc32(std::string_view bytes);

/// One member of the zip archive that ends `file`, stored or deflated. Throws if it is missing or damaged.
std::string read_zip_member(std::string_view file, std::string_view name);

}  // namespace edgewise
