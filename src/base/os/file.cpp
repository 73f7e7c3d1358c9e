#include "base/os/file.h"

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>

#include "base/error.h"
#include "base/function_ref.h"
#include "base/os/mapping.h"

namespace edgewise {
namespace {

[[noreturn]] void fail_on(const std::string& path, std::string_view action, int cause = errno) {
  fail(ErrorKind::File, "{}: cannot {} it: {}", path, action, std::strerror(cause));
}

void read_to_end(const Descriptor& file, const std::string& path, FunctionRef<void(std::string_view)> take) {
  std::array<char, 1 << 16> piece;
  while (const int64_t count = file.read_some(piece)) {
    if (count < 0) fail_on(path, "read");
    take({piece.data(), static_cast<size_t>(count)});
  }
}

}  // namespace

Bytes map_file(const std::string& path) {
  const Descriptor file = Descriptor::to_read(path);
  const std::optional<FileStatus> status = file ? file.status() : std::nullopt;
  if (!status) fail_on(path, "open");
  if (!status->is_regular || status->size == 0) return read_stream(file, path);
  std::optional<Bytes> mapped = map_descriptor(file, static_cast<size_t>(status->size));
  if (!mapped) fail_on(path, "map");
  return std::move(*mapped);
}

std::optional<Bytes> read_descriptor(const Descriptor& file, size_t size) {
  const std::shared_ptr<std::byte> block = allocate(size);
  if (!file.seek(0)) return std::nullopt;
  for (std::span rest(reinterpret_cast<char*>(block.get()), size); !rest.empty();) {
    errno = 0;
    const int64_t count = file.read_some(rest);
    if (count <= 0) return std::nullopt;
    rest = rest.subspan(count);
  }
  return Bytes(block, size);
}

Bytes read_stream(const Descriptor& file, const std::string& path) {
  constexpr size_t kLongestStream = size_t{1} << 30;  // Ends /dev/zero and its like.
  std::string content;
  read_to_end(file, path, [&](std::string_view piece) {
    if (content.append(piece).size() > kLongestStream) fail_on(path, "read", EFBIG);
  });
  return Bytes::copy_of(content.data(), content.size());
}

std::optional<std::string> try_to_read(const std::string& path) {
  const Descriptor file = Descriptor::to_read(path);
  if (!file) return std::nullopt;
  std::string content;
  try {
    read_to_end(file, path, [&](std::string_view piece) { content += piece; });
  } catch (const Error&) {
    return std::nullopt;
  }
  return content;
}

std::string read_up_to(const std::string& path, size_t size) {
  const Descriptor file = Descriptor::to_read(path);
  std::string start(size, '\0');
  const int64_t count = file ? file.read_some(start) : -1;
  if (count < 0) fail_on(path, "read");
  start.resize(count);
  return start;
}

bool is_mapped(const Bytes& bytes) { return std::get_deleter<Mapping>(bytes.shared()) != nullptr; }

void release_pages(const Bytes& bytes) {
  if (const Mapping* mapping = std::get_deleter<Mapping>(bytes.shared()))
    mapping->release(static_cast<size_t>(bytes.data() - mapping->start), bytes.size());
}

}  // namespace edgewise
