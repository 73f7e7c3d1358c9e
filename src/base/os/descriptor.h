// Open files, for this folder alone. Each system implements these. What fails sets errno, on Windows too.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace edgewise {

struct FileStatus {
  bool is_regular = false;
  uint64_t size = 0;
  int64_t changed = 0;  ///< When it was last written, in the system's own units.

  bool operator==(const FileStatus&) const = default;
};

/// Owns a file descriptor, which is negative if there is none. No child process inherits it.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  static Descriptor to_read(const std::string& path);
  /// An existing file or device, whose content stays.
  static Descriptor to_write(const std::string& path);
  /// A new file, which is to replace `original`. It takes that one's owner and mode, if it exists.
  static Descriptor draft_of(const std::string& original, const std::string& path);
  static Descriptor copy_of(int fd);

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }

  std::optional<FileStatus> status() const;
  /// The count of bytes, which is 0 at the end and negative after an error.
  int64_t read_some(std::span<char> buffer) const;
  bool write_all(std::string_view content) const;
  bool seek(uint64_t offset) const;
  bool truncate(uint64_t size) const;
  /// Waits until the disk has it.
  bool sync() const;
  /// Sets disk space aside, without changing the file. True also where the file system has no way to.
  bool reserve(uint64_t size) const;

 private:
  int fd_;
};

/// The descriptor that a path stands for, if it is such as /proc/self/fd/1 or /dev/fd/1. Links are not followed.
std::optional<int> descriptor_named(const std::string& path);
/// Whether it names a device that std::filesystem cannot describe, such as Windows's NUL.
bool is_device_name(const std::string& path);
/// A file, or a folder to make one in.
bool may_write(const std::string& path);
/// In one step: a reader finds one file or the other.
bool replace_file(const std::string& draft, const std::string& path);

}  // namespace edgewise
