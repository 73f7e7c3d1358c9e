#include "base/bytes.h"

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include <sys/mman.h>

#include "base/error.h"

namespace edgewise {

std::shared_ptr<std::byte> allocate(size_t size) {
  const size_t huge_part = size / kHugePageSize * kHugePageSize;
  const size_t alignment = huge_part > 0 ? kHugePageSize : kAlignment;
  // Not posix_memalign: before glibc 2.38 it cannot reuse the blocks that it has freed, and the heap keeps growing.
  size_t space = size + kReadSlack + alignment;
  void* const memory = size <= PTRDIFF_MAX - kReadSlack - alignment ? std::malloc(space) : nullptr;
  if (memory == nullptr) fail(ErrorKind::Runtime, "out of memory: cannot allocate {} bytes", size);
  void* start = memory;
  auto* block = static_cast<std::byte*>(std::align(alignment, size + kReadSlack, start, space));
  if (huge_part > 0) madvise(block, huge_part, MADV_HUGEPAGE);
  std::memset(block + size, 0, kReadSlack);
  return {block, [memory](std::byte*) { std::free(memory); }};
}

Bytes Bytes::copy_of(const void* data, size_t size) {
  std::shared_ptr<std::byte> block = allocate(size);
  if (size > 0) std::memcpy(block.get(), data, size);
  return {std::move(block), size};
}

Bytes Bytes::slice(size_t offset, size_t size) const {
  require(offset <= size_ && size <= size_ - offset, "{} bytes at offset {} lie outside the {} that there are", size,
          offset, size_);
  return {std::shared_ptr<const std::byte>(data_, data() + offset), size};
}

Bytes Bytes::slice_at(const void* start, size_t size) const {
  if (size == 0) return slice(0, 0);
  return slice(reinterpret_cast<uintptr_t>(start) - reinterpret_cast<uintptr_t>(data()), size);
}

}  // namespace edgewise
