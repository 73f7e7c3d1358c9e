#include "base/os/descriptor.h"

#include <algorithm>

#include <fcntl.h>

#include "base/os/path.h"
#include "base/os/windows/win32.h"

namespace edgewise {
namespace {

/// As on other systems, an open file does not keep others from changing or replacing it.
constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

DWORD transfer_size(size_t size) { return static_cast<DWORD>(std::min<size_t>(size, 1 << 24)); }

Descriptor adopt(HANDLE handle) {
  return Descriptor(_open_osfhandle(reinterpret_cast<intptr_t>(handle), _O_BINARY | _O_NOINHERIT));
}

}  // namespace

Descriptor open_file(const std::string& path, DWORD access, DWORD sharing, DWORD disposition, DWORD flags) {
  HANDLE handle = CreateFileW(long_path(path).c_str(), access, sharing, nullptr, disposition, flags, nullptr);
  return with_errno(handle != INVALID_HANDLE_VALUE) ? adopt(handle) : Descriptor();
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) _close(fd_);
}

Descriptor Descriptor::to_read(const std::string& path) {
  if (const std::optional<int> fd = descriptor_named(path)) return copy_of(*fd);
  Descriptor file = open_file(path, GENERIC_READ, kShareAll, OPEN_EXISTING);
  if (const int cause = errno; !file) errno = is_folder(path) ? EISDIR : cause;
  return file;
}

Descriptor Descriptor::to_write(const std::string& path) {
  return open_file(path, GENERIC_WRITE, kShareAll, OPEN_EXISTING);
}

// It is `replace_file` that gives it the original's permissions.
Descriptor Descriptor::draft_of(const std::string& /*original*/, const std::string& path) {
  return open_file(path, GENERIC_WRITE, 0, CREATE_NEW);
}

Descriptor Descriptor::copy_of(int fd) {
  HANDLE self = GetCurrentProcess(), copy = nullptr;
  const auto original = reinterpret_cast<HANDLE>(_get_osfhandle(fd));
  const bool copied = with_errno(DuplicateHandle(self, original, self, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS));
  return copied ? adopt(copy) : Descriptor();
}

std::optional<FileStatus> Descriptor::status() const {
  if (GetFileType(handle_of(*this)) != FILE_TYPE_DISK) return FileStatus();
  BY_HANDLE_FILE_INFORMATION info{};
  if (!with_errno(GetFileInformationByHandle(handle_of(*this), &info))) return std::nullopt;
  const FILETIME changed = info.ftLastWriteTime;
  return FileStatus{true, uint64_t{info.nFileSizeHigh} << 32 | info.nFileSizeLow,
                    int64_t{changed.dwHighDateTime} << 32 | changed.dwLowDateTime};
}

int64_t Descriptor::read_some(std::span<char> buffer) const {
  DWORD count = 0;
  const bool has_read = ReadFile(handle_of(*this), buffer.data(), transfer_size(buffer.size()), &count, nullptr) != 0;
  return with_errno(has_read || GetLastError() == ERROR_BROKEN_PIPE) ? int64_t{count} : -1;
}

bool Descriptor::write_all(std::string_view content) const {
  for (DWORD count = 0; !content.empty(); content.remove_prefix(count)) {
    if (!with_errno(WriteFile(handle_of(*this), content.data(), transfer_size(content.size()), &count, nullptr)))
      return false;
  }
  return true;
}

bool Descriptor::seek(uint64_t offset) const { return _lseeki64(fd_, static_cast<int64_t>(offset), SEEK_SET) >= 0; }
bool Descriptor::truncate(uint64_t size) const { return seek(size) && with_errno(SetEndOfFile(handle_of(*this))); }
bool Descriptor::sync() const { return with_errno(FlushFileBuffers(handle_of(*this))); }

bool Descriptor::reserve(uint64_t size) const {
  if (size <= status().value_or(FileStatus()).size) return true;  // A smaller allocation would truncate it.
  FILE_ALLOCATION_INFO wanted{};
  wanted.AllocationSize.QuadPart = static_cast<int64_t>(size);
  return with_errno(SetFileInformationByHandle(handle_of(*this), FileAllocationInfo, &wanted, sizeof wanted) != 0 ||
                    GetLastError() != ERROR_DISK_FULL);
}

// Windows has no such names of its own, so Linux's serve.
std::optional<int> descriptor_named(const std::string& path) {
  if (path == "/dev/stdin") return 0;
  if (path == "/dev/stdout") return 1;
  return path == "/dev/stderr" ? std::optional(2) : std::nullopt;
}

bool is_device_name(const std::string& path) {
  std::wstring full(MAX_PATH, L'\0');
  GetFullPathNameW(to_utf16(path).c_str(), MAX_PATH, full.data(), nullptr);
  return full.starts_with(LR"(\\.\)");
}

// Whether a folder's access list allows a new file shows only when one is made.
bool may_write(const std::string& path) {
  if (is_device_name(path) || is_folder(path)) return true;
  return static_cast<bool>(Descriptor::to_write(path));
}

bool replace_file(const std::string& draft, const std::string& path) {
  const std::wstring from = long_path(draft), to = long_path(path), aside = from + L".old";
  if (!path_exists(path)) return with_errno(MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING));
  // Without a backup, a failure half way would lose the old file.
  const DWORD flags = REPLACEFILE_IGNORE_MERGE_ERRORS;
  const bool replaced = with_errno(ReplaceFileW(to.c_str(), from.c_str(), aside.c_str(), flags, nullptr, nullptr));
  if (replaced || path_exists(path)) {
    DeleteFileW(aside.c_str());
  } else {
    MoveFileExW(aside.c_str(), to.c_str(), 0);
  }
  return replaced;
}

}  // namespace edgewise
