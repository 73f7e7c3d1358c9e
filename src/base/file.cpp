#include "base/file.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/function_ref.h"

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
