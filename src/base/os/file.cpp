#include "base/os/file.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <set>

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/function_ref.h"
#include "base/os/descriptor.h"

namespace edgewise {
namespace {

struct Unmap {
  std::byte* start;
  size_t size;
  void operator()(const std::byte*) const { munmap(start, size); }
};

[[noreturn]] void fail_on(const std::string& path, std::string_view action, int cause = errno) {
  fail(ErrorKind::File, "{}: cannot {} it: {}", path, action, std::strerror(cause));
}

void read_to_end(int file, const std::string& path, FunctionRef<void(std::string_view)> take) {
  std::array<char, 1 << 16> piece;
  while (const ssize_t count = read(file, piece.data(), piece.size())) {
    if (count < 0 && errno != EINTR) fail_on(path, "read");
    if (count > 0) take({piece.data(), static_cast<size_t>(count)});
  }
}

/// `seen` keeps links from leading in a circle.
void list_files(const std::string& path, std::vector<std::string>& files, std::set<std::pair<dev_t, ino_t>>& seen) {
  struct stat status {};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (!exists || !S_ISDIR(status.st_mode)) {
    if (!exists || S_ISREG(status.st_mode)) files.push_back(path);  // Reading a stray pipe would hang.
    return;
  }
  if (!seen.emplace(status.st_dev, status.st_ino).second) return;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (!folder) fail(ErrorKind::File, "cannot read the folder {}: {}", path, std::strerror(errno));
  std::set<std::string> names;
  while (const dirent* entry = readdir(folder.get())) {
    if (entry->d_name[0] != '.') names.insert(entry->d_name);
  }
  const std::string prefix = path.ends_with('/') ? path : path + "/";
  for (const std::string& name : names) list_files(prefix + name, files, seen);
}

}  // namespace

Bytes map_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (file.get() < 0 || fstat(file.get(), &status) != 0) fail_on(path, "open");
  if (!S_ISREG(status.st_mode) || status.st_size == 0) return read_stream(file.get(), path);
  std::optional<Bytes> mapped = map_descriptor(file.get(), static_cast<size_t>(status.st_size));
  if (!mapped) fail_on(path, "map");
  return std::move(*mapped);
}

std::optional<Bytes> map_descriptor(int file, size_t size) {
  // The file goes over a slightly longer blank range, which provides the slack.
  void* start = mmap(nullptr, size + kReadSlack, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return std::nullopt;
  const Unmap unmap{static_cast<std::byte*>(start), size + kReadSlack};
  std::shared_ptr<const std::byte> mapping(unmap.start, unmap);
  if (mmap(start, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, 0) == MAP_FAILED) return std::nullopt;
  return Bytes(std::move(mapping), size);
}

Bytes read_stream(int file, const std::string& path) {
  constexpr size_t kLongestStream = size_t{1} << 30;  // Ends /dev/zero and its like.
  std::string content;
  read_to_end(file, path, [&](std::string_view piece) {
    if (content.append(piece).size() > kLongestStream) fail_on(path, "read", EFBIG);
  });
  return Bytes::copy_of(content.data(), content.size());
}

std::optional<std::string> try_to_read(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) return std::nullopt;
  std::string content;
  try {
    read_to_end(file.get(), path, [&](std::string_view piece) { content += piece; });
  } catch (const Error&) {
    return std::nullopt;
  }
  return content;
}

std::string read_up_to(const std::string& path, size_t size) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string start(size, '\0');
  const ssize_t count = file.get() < 0 ? -1 : read(file.get(), start.data(), start.size());
  if (count < 0) fail_on(path, "read");
  start.resize(count);
  return start;
}

std::vector<std::string> files_under(const std::string& path) {
  std::vector<std::string> files;
  std::set<std::pair<dev_t, ino_t>> seen;
  list_files(path, files, seen);
  return files;
}

bool is_mapped(const Bytes& bytes) { return std::get_deleter<Unmap>(bytes.shared()) != nullptr; }

void release_pages(const Bytes& bytes) {
  const Unmap* mapping = std::get_deleter<Unmap>(bytes.shared());
  static const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  if (mapping == nullptr || bytes.size() < page) return;
  // Linux maps this much around each fault. Releasing it too is harmless: a neighbour's bytes fault back in.
  constexpr size_t kFaultAround = 64 << 10;
  const auto offset = static_cast<size_t>(bytes.data() - mapping->start);
  const size_t begin = (offset - std::min(offset, kFaultAround)) / page * page;
  const size_t end = std::min(offset + bytes.size() + kFaultAround, mapping->size);
  madvise(mapping->start + begin, end - begin, MADV_DONTNEED);
}

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

}  // namespace edgewise
