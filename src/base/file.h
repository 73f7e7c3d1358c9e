// Reading whole files.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "base/bytes.h"

namespace edgewise {

/// Maps a file read-only, with kReadSlack after it; a pipe is read instead.
/// Throws ErrorKind::File, naming the path and the cause.
Bytes map_file(const std::string& path);

/// A copy of a small file, or nothing if it cannot be read. It suits /proc and /sys, whose files cannot be mapped.
std::optional<std::string> try_to_read(const std::string& path);

/// Lets the system take back the pages of a range from `map_file`, which stays readable. Other memory is left alone.
void release_pages(const Bytes& bytes);

bool path_exists(const std::string& path);

}  // namespace edgewise
