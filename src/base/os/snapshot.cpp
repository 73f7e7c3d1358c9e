#include "base/os/snapshot.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>
#include <optional>

#include "base/error.h"
#include "base/function_ref.h"
#include "base/os/mapping.h"
#include "base/os/path.h"
#include "base/os/scratch_file.h"

namespace edgewise {
namespace {

/// Anything smaller costs too little memory to be worth a file.
constexpr size_t kSmallestOnDisk = 256 << 10;

/// Maps a nameless file in the first folder where `fill` succeeds in writing one.
std::optional<Bytes> on_disk(const std::vector<std::string>& folders, size_t size,
                             FunctionRef<bool(const Descriptor&)> fill) {
  if (size < kSmallestOnDisk) return std::nullopt;
  for (const std::string& folder : folders) {
    const Descriptor copy = scratch_file(folder, size);
    if (!copy || !fill(copy)) continue;
    if (std::optional<Bytes> mapped = map_descriptor(copy, size)) return mapped;
  }
  return std::nullopt;
}

/// Nothing if the file cannot be read to that size.
std::optional<Bytes> copy_of_file(const Descriptor& file, const std::string& path, size_t size) {
  const Storage storage = storage_of(file);
  if (storage == Storage::Immutable) return map_descriptor(file, size);

  // The file's own folder is the last resort, unless a copy there can share its blocks.
  std::vector<std::string> folders = scratch_folders();
  folders.insert(storage == Storage::SharesBlocks ? folders.begin() : folders.end(), path_in(folder_of(path), "."));
  if (auto copy = on_disk(folders, size, [&](const Descriptor& to) { return copy_content(file, to, size); }))
    return copy;
  return read_descriptor(file, size);
}

}  // namespace

Bytes snapshot_file(const std::string& path) {
  const Descriptor file = Descriptor::to_read(path);
  const std::optional<FileStatus> status = file ? file.status() : std::nullopt;
  if (!status) fail(ErrorKind::File, "{}: cannot open it: {}", path, std::strerror(errno));
  if (!status->is_regular || status->size == 0) return read_stream(file, path);
  std::optional<Bytes> copy = copy_of_file(file, path, static_cast<size_t>(status->size));
  const int cause = errno;
  if (file.status() != status) fail(ErrorKind::File, "{}: it changed while it was being read", path);
  if (!copy) fail(ErrorKind::File, "{}: cannot read it: {}", path, cause != 0 ? std::strerror(cause) : "it ends early");
  return std::move(*copy);
}

void snapshot_ranges(const std::vector<Bytes*>& ranges) {
  using Range = std::pair<const std::byte*, size_t>;
  std::map<Range, size_t> offsets;
  size_t size = 0;
  for (const Bytes* range : ranges) {
    if (range->size() == 0) continue;
    const size_t start = (size + kAlignment - 1) / kAlignment * kAlignment;
    if (offsets.try_emplace({range->data(), range->size()}, start).second) size = start + range->size();
  }
  std::optional<Bytes> copy = on_disk(scratch_folders(), size, [&](const Descriptor& to) {
    return std::ranges::all_of(offsets, [&](const auto& entry) {
      const auto& [range, offset] = entry;
      return to.seek(offset) && to.write_all({reinterpret_cast<const char*>(range.first), range.second});
    });
  });
  if (!copy) {
    const std::shared_ptr<std::byte> block = allocate(size);
    std::memset(block.get(), 0, size);
    for (const auto& [range, offset] : offsets) std::memcpy(block.get() + offset, range.first, range.second);
    copy = Bytes(block, size);
  }
  for (Bytes* range : ranges) {
    if (range->size() > 0) *range = copy->slice(offsets.at({range->data(), range->size()}), range->size());
  }
}

}  // namespace edgewise
