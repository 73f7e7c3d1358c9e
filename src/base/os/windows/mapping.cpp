#include "base/os/mapping.h"

#include <atomic>

#include "base/error.h"
#include "base/os/native_path.h"
#include "base/os/process.h"
#include "base/os/scratch_file.h"
#include "base/os/system.h"
#include "base/os/windows/win32.h"

namespace edgewise {
namespace {

constexpr size_t kPageSize = 4096;

}  // namespace

void Mapping::operator()(const std::byte*) const { UnmapViewOfFile(start); }

// Unlocking pages that are not locked takes them out of the working set.
void Mapping::release(size_t offset, size_t length) const {
  if (length >= kPageSize) VirtualUnlock(start + offset, length);
}

std::optional<Bytes> map_descriptor(const Descriptor& file, size_t size) {
  // Nothing can be mapped right after a view, so the slack must be in the file or in the rest of its last page.
  const uint64_t length = file.status().value_or(FileStatus()).size;
  if (size + kReadSlack > (length + kPageSize - 1) / kPageSize * kPageSize) return read_descriptor(file, size);
  const Handle section(CreateFileMappingW(handle_of(file), nullptr, PAGE_READONLY, 0, 0, nullptr));
  void* start = section ? MapViewOfFile(section.get(), FILE_MAP_READ, 0, 0, 0) : nullptr;
  if (!with_errno(start != nullptr)) return std::nullopt;
  const Mapping mapping{static_cast<std::byte*>(start), size};
  return Bytes(std::shared_ptr<const std::byte>(mapping.start, mapping), size);
}

std::vector<std::string> scratch_folders() { return {folder_for_temporaries()}; }

Descriptor scratch_file(const std::string& folder, size_t size) {
  static std::atomic<int> files = 0;
  std::error_code error;
  if (std::filesystem::space(system_path(folder), error).available / 2 < size || error) return Descriptor();
  Descriptor file =
      open_file(fmt::format("{}/.edgewise-{}-{}.copy", folder, process_id(), files++), GENERIC_READ | GENERIC_WRITE, 0,
                CREATE_NEW, FILE_ATTRIBUTE_TEMPORARY | FILE_ATTRIBUTE_HIDDEN | FILE_FLAG_DELETE_ON_CLOSE);
  return file && file.truncate(size + kReadSlack) && file.seek(0) ? std::move(file) : Descriptor();
}

Storage storage_of(const Descriptor& /*file*/) { return Storage::Ordinary; }

bool copy_content(const Descriptor& from, const Descriptor& to, size_t size) {
  std::vector<char> piece(1 << 20);
  if (!from.seek(0)) return false;
  while (size > 0) {
    const int64_t count = from.read_some({piece.data(), std::min(size, piece.size())});
    if (count <= 0 || !to.write_all({piece.data(), static_cast<size_t>(count)})) return false;
    size -= count;
  }
  return true;
}

}  // namespace edgewise
