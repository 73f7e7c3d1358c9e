// Reading and writing whole files.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "base/bytes.h"

namespace edgewise {

/// Maps a file read-only, with kReadSlack after it; a pipe is read instead.
/// Throws ErrorKind::File, naming the path and the cause.
Bytes map_file(const std::string& path);

/// Lets the system take back the pages of a range from `map_file`, which stays readable. Other memory is left alone.
void release_pages(const Bytes& bytes);

/// Writes beside `path` and renames, so that a failure leaves no half-written file.
void write_file(const std::string& path, std::span<const std::byte> content);

}  // namespace edgewise
