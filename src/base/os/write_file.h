// Writing whole files. A path that a user chose must first pass an OverwriteGuard (media/overwrite_guard.h).
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace edgewise {

/// Writes beside the file and renames, so that a failure leaves the old one whole. A replaced file keeps its mode, and
/// every link to it sees the new content. A device, a pipe or a name for a descriptor, such as /dev/stdout, is written
/// to as it is. Throws ErrorKind::File, naming the path and the cause.
void write_file(const std::string& path, std::span<const std::byte> content);
void write_text_file(const std::string& path, std::string_view content);

struct FileToWrite {
  std::string path;
  std::string_view content;
};
/// The same for files that belong together: none is replaced until the disk has taken them all.
void write_files(std::span<const FileToWrite> files);

/// Throws what `write_file` would for a missing folder or a lack of permission, and writes nothing.
void require_writable(const std::string& path);

/// Whether the path stands for one of this process's open descriptors, as /dev/stdout and /dev/fd/3 do.
bool names_a_descriptor(const std::string& path);

/// With any missing parents. Throws ErrorKind::File.
void make_folder(const std::string& path);

}  // namespace edgewise
