// Reading files.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "base/bytes.h"

namespace edgewise {

/// Maps a file read-only, with kReadSlack after it; a pipe is read instead. It is for what is decoded at once, since
/// the mapping follows the file: see base/os/snapshot.h. Throws ErrorKind::File, naming the path and the cause.
Bytes map_file(const std::string& path);

/// The first bytes of a file. Throws as `map_file` does.
std::string read_up_to(const std::string& path, size_t size);

/// A copy of a small file, or nothing if it cannot be read. It suits /proc and /sys, whose files cannot be mapped.
std::optional<std::string> try_to_read(const std::string& path);

/// Whether the range is part of a mapped file.
bool is_mapped(const Bytes& bytes);
/// Lets the system take back the pages of a mapped range, which stays readable. Other memory is left alone.
void release_pages(const Bytes& bytes);

}  // namespace edgewise
