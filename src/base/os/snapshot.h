// Copies that nothing outside the process can change.
//
// A mapping follows its file, even with MAP_PRIVATE, and a copy in ordinary memory would stay beside the packed weights
// for good. So a snapshot goes to a file without a name on a disk, and is mapped from there: the system may reclaim its
// pages as it may any file's, and `release_pages` works on it. A file system that lives in memory would only disguise
// the second copy, and is never used. A small snapshot, and one that no disk has room for, is in ordinary memory.
#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"

namespace edgewise {

/// A file's content, with kReadSlack after it. Throws ErrorKind::File, also if the file changes during the call.
Bytes snapshot_file(const std::string& path);

/// Replaces each range by a copy, aligned to kAlignment and with kReadSlack after it.
void snapshot_ranges(const std::vector<Bytes*>& ranges);

}  // namespace edgewise
