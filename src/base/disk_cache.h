// Results that are slow to make, kept between processes.
//
// Entries live under EDGEWISE_CACHE_DIR, else $XDG_CACHE_HOME/edgewise, else ~/.cache/edgewise; an empty
// EDGEWISE_CACHE_DIR turns the cache off. Each is one file, written whole or not at all, that starts with a format
// version and a checksum. So processes may share the folder, and a damaged entry is simply missing.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace edgewise {

/// `kind` names a subfolder. `key` may be any text, and must say all that the content depends on, its layout too.
std::optional<std::string> read_cache(std::string_view kind, std::string_view key);
/// A folder that cannot be written gives a warning, not an error.
void write_cache(std::string_view kind, std::string_view key, std::string_view content);

}  // namespace edgewise
