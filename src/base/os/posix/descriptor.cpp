#include "base/os/descriptor.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <tuple>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/number_text.h"
#include "base/os/native_path.h"
#include "base/os/path.h"

namespace edgewise {
namespace {

/// macOS refuses more than 2 GiB at a time.
constexpr size_t kLongestTransfer = size_t{1} << 30;

}  // namespace

std::filesystem::path native_path(std::string_view path) { return path; }
std::filesystem::path system_path(std::string_view path) { return path; }
std::string path_text(const std::filesystem::path& path) { return path; }

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

Descriptor Descriptor::to_read(const std::string& path) { return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)); }
Descriptor Descriptor::to_write(const std::string& path) {
  return Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC));
}
Descriptor Descriptor::copy_of(int fd) { return Descriptor(fcntl(fd, F_DUPFD_CLOEXEC, 0)); }

Descriptor Descriptor::draft_of(const std::string& original, const std::string& path) {
  struct stat old {};
  const bool replaces = stat(original.c_str(), &old) == 0;
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666));
  if (file && replaces) {
    // Only root may give a file away, and some file systems have neither owners nor modes.
    if (fchown(file.get(), old.st_uid, old.st_gid) != 0) std::ignore = fchown(file.get(), -1, old.st_gid);
    fchmod(file.get(), old.st_mode & 07777);
  }
  return file;
}

std::optional<FileStatus> Descriptor::status() const {
  struct stat status {};
  if (fstat(fd_, &status) != 0) return std::nullopt;
#if defined(__APPLE__)
  const timespec changed = status.st_mtimespec;
#else
  const timespec changed = status.st_mtim;
#endif
  return FileStatus{S_ISREG(status.st_mode), static_cast<uint64_t>(status.st_size),
                    int64_t{changed.tv_sec} % (int64_t{1} << 32) * 1'000'000'000 + changed.tv_nsec};
}

int64_t Descriptor::read_some(std::span<char> buffer) const {
  for (;;) {
    const ssize_t count = read(fd_, buffer.data(), std::min(buffer.size(), kLongestTransfer));
    if (count >= 0 || errno != EINTR) return count;
  }
}

bool Descriptor::write_all(std::string_view content) const {
  while (!content.empty()) {
    const ssize_t count = write(fd_, content.data(), std::min(content.size(), kLongestTransfer));
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) content.remove_prefix(count);
  }
  return true;
}

bool Descriptor::seek(uint64_t offset) const { return lseek(fd_, static_cast<off_t>(offset), SEEK_SET) >= 0; }
bool Descriptor::truncate(uint64_t size) const { return ftruncate(fd_, static_cast<off_t>(size)) == 0; }
bool Descriptor::sync() const { return fsync(fd_) == 0; }

bool Descriptor::reserve([[maybe_unused]] uint64_t size) const {
#if defined(__linux__)
  if (fallocate(fd_, FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(size)) != 0 && errno != EOPNOTSUPP) return false;
#endif
  return fd_ >= 0;
}

std::optional<int> descriptor_named(const std::string& path) {
  const std::optional<int> fd = number_in<int>(file_name_of(path));
  if (!fd) return std::nullopt;
  const std::string folder = path_in(folder_of(path), ".");
  return is_same_file(folder, "/proc/self/fd") || is_same_file(folder, "/dev/fd") ? fd : std::nullopt;
}

bool is_device_name(const std::string& /*path*/) { return false; }
bool may_write(const std::string& path) { return access(path.c_str(), W_OK) == 0; }
bool replace_file(const std::string& draft, const std::string& path) {
  return std::rename(draft.c_str(), path.c_str()) == 0;
}

}  // namespace edgewise
