#include "base/os/snapshot.h"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <optional>

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/function_ref.h"
#include "base/os/descriptor.h"
#include "base/os/file.h"

namespace edgewise {
namespace {

/// Anything smaller costs too little memory to be worth a file.
constexpr size_t kSmallestOnDisk = 256 << 10;
/// FICLONE. Its header clashes with those of some C libraries.
constexpr auto kCloneRequest = _IOW(0x94, 9, int);

bool has_type(const struct statfs& system, std::initializer_list<uint32_t> kinds) {
  return std::ranges::count(kinds, static_cast<uint32_t>(system.f_type)) > 0;
}

/// Writing past this limit would raise SIGXFSZ.
bool within_file_limit(size_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && (limit.rlim_cur == RLIM_INFINITY || size <= limit.rlim_cur);
}

/// A snapshot never takes more than half of a disk's free space.
bool has_room_on_disk(const std::string& folder, size_t size) {
  struct statfs system {};
  return statfs(folder.c_str(), &system) == 0 && !has_type(system, {TMPFS_MAGIC, RAMFS_MAGIC}) &&
         static_cast<uint64_t>(system.f_bavail) * system.f_bsize / 2 >= size;
}

std::vector<std::string> temporary_folders() {
  std::vector<std::string> folders = {"/var/tmp", "/tmp"};
  if (const char* chosen = std::getenv("TMPDIR")) folders.insert(folders.begin(), chosen);
  return folders;
}

/// Maps a nameless file in the first folder where `fill` succeeds in writing one.
std::optional<Bytes> on_disk(const std::vector<std::string>& folders, size_t size, FunctionRef<bool(int)> fill) {
  if (size < kSmallestOnDisk || !within_file_limit(size)) return std::nullopt;
  for (const std::string& folder : folders) {
    if (!has_room_on_disk(folder, size)) continue;
    const Descriptor copy(open(folder.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600));
    if (copy.get() < 0 || !fill(copy.get())) continue;
    if (std::optional<Bytes> mapped = map_descriptor(copy.get(), size)) return mapped;
  }
  return std::nullopt;
}

/// Repeats a call that moves some bytes, given how many are done. False on an error or an early end.
bool transfer(size_t size, FunctionRef<ssize_t(size_t)> move_some) {
  for (size_t done = 0; done < size;) {
    errno = 0;
    const ssize_t count = move_some(done);
    if (count <= 0 && errno != EINTR) return false;
    if (count > 0) done += count;
  }
  return true;
}

bool clone_or_copy(int from, int to, size_t size) {
  struct stat clone {};
  if (ioctl(to, kCloneRequest, from) == 0) return fstat(to, &clone) == 0 && std::cmp_equal(clone.st_size, size);
  return transfer(size, [&](size_t done) {
    auto offset = static_cast<off_t>(done);
    return sendfile(to, from, &offset, size - done);
  });
}

/// Nothing if the file cannot be read to that size.
std::optional<Bytes> copy_of_file(int file, const std::string& path, size_t size) {
  struct statfs system {};
  fstatfs(file, &system);
  // These have no way to write, unlike a file system that is only mounted read-only.
  if (has_type(system, {SQUASHFS_MAGIC, EROFS_SUPER_MAGIC_V1})) return map_descriptor(file, size);

  // The file's own folder is the last resort, unless a copy there can share its blocks.
  std::vector<std::string> folders = temporary_folders();
  folders.insert(has_type(system, {BTRFS_SUPER_MAGIC, XFS_SUPER_MAGIC}) ? folders.begin() : folders.end(),
                 path.substr(0, path.rfind('/') + 1) + ".");
  if (auto copy = on_disk(folders, size, [&](int to) { return clone_or_copy(file, to, size); })) return copy;

  const std::shared_ptr<std::byte> block = allocate(size);
  const auto read_some = [&](size_t done) {
    return pread(file, block.get() + done, size - done, static_cast<off_t>(done));
  };
  return transfer(size, read_some) ? std::optional(Bytes(block, size)) : std::nullopt;
}

bool is_unchanged(int file, const struct stat& before) {
  struct stat now {};
  return fstat(file, &now) == 0 && now.st_size == before.st_size && now.st_mtim.tv_sec == before.st_mtim.tv_sec &&
         now.st_mtim.tv_nsec == before.st_mtim.tv_nsec;
}

}  // namespace

Bytes snapshot_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (file.get() < 0 || fstat(file.get(), &status) != 0) {
    fail(ErrorKind::File, "{}: cannot open it: {}", path, std::strerror(errno));
  }
  if (!S_ISREG(status.st_mode) || status.st_size == 0) return read_stream(file.get(), path);
  std::optional<Bytes> copy = copy_of_file(file.get(), path, static_cast<size_t>(status.st_size));
  const int cause = errno;
  if (!is_unchanged(file.get(), status)) fail(ErrorKind::File, "{}: it changed while it was being read", path);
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
  std::optional<Bytes> copy = on_disk(temporary_folders(), size, [&](int to) {
    return std::ranges::all_of(offsets, [&](const auto& entry) {
      const Range& range = entry.first;
      return transfer(range.second, [&](size_t done) {
        return pwrite(to, range.first + done, range.second - done, static_cast<off_t>(entry.second + done));
      });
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
