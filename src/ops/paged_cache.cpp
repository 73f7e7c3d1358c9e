#include "ops/paged_cache.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/function_ref.h"

namespace edgewise {
namespace {

/// Calls `visit(rows before it, rows in it)` for the part of the range that lies in each page.
void for_each_page(int64_t position, int64_t count, FunctionRef<void(int64_t, int64_t)> visit) {
  for (int64_t done = 0; done < count;) {
    const int64_t rows = std::min(count - done, kPagePositions - (position + done) % kPagePositions);
    visit(done, rows);
    done += rows;
  }
}

}  // namespace

void PagedCache::reserve(const Shape& shape) {
  if (heads_ != shape[0] * shape[1] || size_ != shape[3]) *this = {};
  heads_ = shape[0] * shape[1];
  size_ = shape[3];
  const size_t bytes = heads_ * kPagePositions * size_ * sizeof(float);
  while (std::ssize(pages_) * kPagePositions < shape[2]) {
    std::fill_n(pages_.emplace_back(allocate(bytes)).get(), bytes, std::byte{0});
  }
}

void PagedCache::write(int64_t head, int64_t position, int64_t count, const float* rows) {
  copied = std::min(copied, position);
  for_each_page(position, count, [&](int64_t done, int64_t part) {
    std::copy_n(rows + done * size_, part * size_, row(head, position + done));
  });
}

void PagedCache::read(int64_t head, int64_t position, int64_t count, float* rows) const {
  for_each_page(position, count, [&](int64_t done, int64_t part) {
    std::copy_n(row(head, position + done), part * size_, rows + done * size_);
  });
}

}  // namespace edgewise
