#include "base/os/scratch_file.h"

#include <algorithm>
#include <cerrno>

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/vfs.h>

#include "base/os/process.h"

namespace edgewise {
namespace {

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

bool has_room_on_disk(const std::string& folder, size_t size) {
  struct statfs system {};
  return statfs(folder.c_str(), &system) == 0 && !has_type(system, {TMPFS_MAGIC, RAMFS_MAGIC}) &&
         static_cast<uint64_t>(system.f_bavail) * system.f_bsize / 2 >= size;
}

}  // namespace

std::vector<std::string> scratch_folders() {
  std::vector<std::string> folders = {"/var/tmp", "/tmp"};
  if (const auto chosen = environment_variable("TMPDIR")) folders.insert(folders.begin(), *chosen);
  return folders;
}

Descriptor scratch_file(const std::string& folder, size_t size) {
  if (!within_file_limit(size) || !has_room_on_disk(folder, size)) return Descriptor();
  return Descriptor(open(folder.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600));
}

Storage storage_of(const Descriptor& file) {
  struct statfs system {};
  fstatfs(file.get(), &system);
  if (has_type(system, {SQUASHFS_MAGIC, EROFS_SUPER_MAGIC_V1})) return Storage::Immutable;
  return has_type(system, {BTRFS_SUPER_MAGIC, XFS_SUPER_MAGIC}) ? Storage::SharesBlocks : Storage::Ordinary;
}

bool copy_content(const Descriptor& from, const Descriptor& to, size_t size) {
  if (ioctl(to.get(), kCloneRequest, from.get()) == 0) return to.status().value_or(FileStatus()).size == size;
  for (off_t done = 0; std::cmp_less(done, size);) {
    errno = 0;
    if (sendfile(to.get(), from.get(), &done, size - done) <= 0 && errno != EINTR) return false;
  }
  return true;
}

}  // namespace edgewise
