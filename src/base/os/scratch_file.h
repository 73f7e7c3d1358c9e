// The files that snapshots are kept in. Each system implements these.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/os/descriptor.h"

namespace edgewise {

/// Where they may go, the best first.
std::vector<std::string> scratch_folders();

/// A file that nothing else can open, and that goes with its last descriptor or mapping. There is none if the folder is
/// in memory, or if `size` is more than half of its disk's free space.
Descriptor scratch_file(const std::string& folder, size_t size);

enum class Storage {
  Ordinary,
  Immutable,     ///< It has no way to write, unlike a file system that is only mounted read-only.
  SharesBlocks,  ///< A copy on the same file system costs nothing.
};
Storage storage_of(const Descriptor& file);

/// False on an error, or if `from` ends early.
bool copy_content(const Descriptor& from, const Descriptor& to, size_t size);

}  // namespace edgewise
