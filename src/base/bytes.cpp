#include "base/bytes.h"

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "base/os/system.h"

namespace edgewise {
namespace {

/// Not posix_memalign: before glibc 2.38 it cannot reuse the blocks that it has freed, and the heap keeps growing.
std::shared_ptr<std::byte> allocate_aligned(size_t size, size_t alignment) {
  size_t space = size + kReadSlack + alignment;
  void* const memory = size <= PTRDIFF_MAX - kReadSlack - alignment ? std::malloc(space) : nullptr;
  if (memory == nullptr) fail(ErrorKind::Runtime, "out of memory: cannot allocate {} bytes", size);
  void* start = memory;
  auto* block = static_cast<std::byte*>(std::align(alignment, size + kReadSlack, start, space));
  return {block, [memory](std::byte*) { std::free(memory); }};
}

}  // namespace

std::shared_ptr<std::byte> allocate(size_t size) {
  if (size < kHugePageSize) return allocate_in_small_pages(size);
  std::shared_ptr<std::byte> block = allocate_aligned(size, kHugePageSize);
  prefer_huge_pages(block.get(), size / kHugePageSize * kHugePageSize);
  std::memset(block.get() + size, 0, kReadSlack);
  return block;
}

std::shared_ptr<std::byte> allocate_in_small_pages(size_t size) {
  std::shared_ptr<std::byte> block = allocate_aligned(size, kAlignment);
  std::memset(block.get() + size, 0, kReadSlack);
  return block;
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
