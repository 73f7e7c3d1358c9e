#include "base/bytes.h"

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include <sys/mman.h>

#include "base/error.h"

namespace edgewise {

std::shared_ptr<std::byte> allocate(size_t size) {
  void* memory = nullptr;
  const size_t huge_part = size / kHugePageSize * kHugePageSize;
  if (size > PTRDIFF_MAX - kReadSlack ||
      posix_memalign(&memory, huge_part > 0 ? kHugePageSize : kAlignment, size + kReadSlack) != 0) {
    fail(ErrorKind::Runtime, "out of memory: cannot allocate {} bytes", size);
  }
  if (huge_part > 0) madvise(memory, huge_part, MADV_HUGEPAGE);
  auto* block = static_cast<std::byte*>(memory);
  std::memset(block + size, 0, kReadSlack);
  return {block, [](std::byte* p) { std::free(p); }};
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
