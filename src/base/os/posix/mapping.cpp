#include "base/os/mapping.h"

#include <algorithm>

#include <sys/mman.h>
#include <unistd.h>

namespace edgewise {

void Mapping::operator()(const std::byte*) const { munmap(start, size); }

void Mapping::release(size_t offset, size_t length) const {
  static const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  if (length < page) return;
  // Linux maps this much around each fault. Releasing it too is harmless: a neighbour's bytes fault back in.
  constexpr size_t kFaultAround = 64 << 10;
  const size_t begin = (offset - std::min(offset, kFaultAround)) / page * page;
  const size_t end = std::min(offset + length + kFaultAround, size);
  madvise(start + begin, end - begin, MADV_DONTNEED);
}

std::optional<Bytes> map_descriptor(const Descriptor& file, size_t size) {
  // The file goes over a slightly longer blank range, which provides the slack.
  void* start = mmap(nullptr, size + kReadSlack, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return std::nullopt;
  const Mapping mapping{static_cast<std::byte*>(start), size + kReadSlack};
  std::shared_ptr<const std::byte> memory(mapping.start, mapping);
  if (mmap(start, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, file.get(), 0) == MAP_FAILED) return std::nullopt;
  return Bytes(std::move(memory), size);
}

}  // namespace edgewise
