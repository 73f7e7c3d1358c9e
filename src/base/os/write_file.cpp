#include "base/os/write_file.h"

#include <atomic>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <deque>
#include <filesystem>
#include <optional>
#include <tuple>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/os/descriptor.h"
#include "base/os/file.h"

namespace edgewise {
namespace {

[[noreturn]] void fail_to_write(const std::string& path, int cause = errno) {
  fail(ErrorKind::File, "{}: cannot write it: {}", path, std::strerror(cause));
}

bool write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t count = write(descriptor, content.data(), content.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) content.remove_prefix(count);
  }
  return true;
}

/// Where a path leads, through any symbolic links. The file need not exist.
struct WriteTarget {
  explicit WriteTarget(const std::string& path) : file(path) {
    constexpr int kMostLinks = 40;
    std::error_code error;
    for (int links = 0; std::filesystem::is_symlink(file, error); ++links) {
      if (links == kMostLinks) fail_to_write(path, ELOOP);
      if (std::filesystem::equivalent(folder(), "/proc/self/fd", error)) {
        const std::string number = file.filename();
        std::from_chars(number.data(), number.data() + number.size(), descriptor.emplace());
        return;
      }
      file = folder() / std::filesystem::read_symlink(file, error);
    }
    if (struct stat status{}; stat(file.c_str(), &status) == 0) {
      existing = status;
    } else if (errno != ENOENT) {
      fail_to_write(path);
    }
  }

  std::filesystem::path folder() const { return file.has_parent_path() ? file.parent_path() : "."; }
  /// Renaming would replace a device or a pipe, and would part a file from its other names.
  bool is_written_in_place() const {
    return descriptor || (existing && (!S_ISREG(existing->st_mode) || existing->st_nlink > 1));
  }

  std::filesystem::path file;
  std::optional<int> descriptor;
  std::optional<struct stat> existing;
};

void require_permission(const std::string& path, const WriteTarget& target) {
  if (target.existing && S_ISDIR(target.existing->st_mode)) fail_to_write(path, EISDIR);
  if (target.existing && access(target.file.c_str(), W_OK) != 0) fail_to_write(path);
  if (!target.is_written_in_place() && access(target.folder().c_str(), W_OK) != 0) fail_to_write(path);
}

/// A file that `prepare` gets as far as it can without touching the old content.
class PendingFile {
 public:
  explicit PendingFile(const FileToWrite& file) : path_(file.path), content_(file.content), target_(path_) {}
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile() {
    if (!draft_.empty()) unlink(draft_.c_str());
  }

  void prepare() {
    require_permission(path_, target_);
    if (target_.is_written_in_place()) {
      reserve_room();
    } else {
      write_draft();
    }
  }

  void commit() {
    if (target_.is_written_in_place()) return write_in_place();
    if (std::rename(draft_.c_str(), target_.file.c_str()) != 0) fail_to_write(path_);
    draft_.clear();
  }

 private:
  bool is_regular() const { return target_.existing && S_ISREG(target_.existing->st_mode); }

  void write_draft() {
    static std::atomic<int> drafts = 0;
    const std::string name = target_.folder() / fmt::format(".edgewise-{}-{}.part", getpid(), drafts++);
    const Descriptor file(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, target_.existing ? 0600 : 0666));
    if (file.get() < 0) fail_to_write(path_);
    draft_ = name;
    if (const auto& old = target_.existing) {
      // Only root may give a file away, and some file systems have neither owners nor modes.
      if (fchown(file.get(), old->st_uid, old->st_gid) != 0) std::ignore = fchown(file.get(), -1, old->st_gid);
      fchmod(file.get(), old->st_mode & 07777);
    }
    if (!write_all(file.get(), content_) || fsync(file.get()) != 0) fail_to_write(path_);
  }

  void reserve_room() const {
    if (!is_regular() || content_.empty()) return;
    const Descriptor file(open(target_.file.c_str(), O_WRONLY | O_CLOEXEC));
    const auto size = static_cast<off_t>(content_.size());
    if (fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, size) != 0 && errno != EOPNOTSUPP) fail_to_write(path_);
  }

  void write_in_place() const {
    const Descriptor file(target_.descriptor ? fcntl(*target_.descriptor, F_DUPFD_CLOEXEC, 0)
                                             : open(target_.file.c_str(), O_WRONLY | O_CLOEXEC));
    if (file.get() < 0 || !write_all(file.get(), content_)) fail_to_write(path_);
    if (is_regular() && (ftruncate(file.get(), static_cast<off_t>(content_.size())) != 0 || fsync(file.get()) != 0))
      fail_to_write(path_);
  }

  const std::string& path_;
  std::string_view content_;
  WriteTarget target_;
  std::string draft_;
};

}  // namespace

void write_files(std::span<const FileToWrite> files) {
  std::deque<PendingFile> pending;
  for (const FileToWrite& file : files) pending.emplace_back(file).prepare();
  for (PendingFile& file : pending) file.commit();
}

void write_text_file(const std::string& path, std::string_view content) {
  const FileToWrite file{path, content};
  write_files({&file, 1});
}

void write_file(const std::string& path, std::span<const std::byte> content) {
  write_text_file(path, {reinterpret_cast<const char*>(content.data()), content.size()});
}

void require_writable(const std::string& path) { require_permission(path, WriteTarget(path)); }

bool names_a_descriptor(const std::string& path) { return WriteTarget(path).descriptor.has_value(); }

void make_folder(const std::string& path) {
  const auto refuse = [&](int cause) {
    fail(ErrorKind::File, "{}: cannot make the folder: {}", path, std::strerror(cause));
  };
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string folder = path.substr(0, end);
    if (!path_exists(folder) && mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) refuse(errno);
  }
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && !S_ISDIR(status.st_mode)) refuse(ENOTDIR);
}

}  // namespace edgewise
