#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace edgewise {

uint32_t crc32(std::string_view bytes);

/// One member of the zip archive that ends `file`, stored or deflated. Throws if it is missing or damaged.
std::string read_zip_member(std::string_view file, std::string_view name, uint32_t most_bytes = 64 << 20);
std::vector<std::string> zip_member_names(std::string_view file);

/// The archive that ends `file`, fit to follow `position` bytes of another file. Empty if it has none that is whole.
std::string moved_zip_archive(std::string_view file, size_t position);

}  // namespace edgewise
