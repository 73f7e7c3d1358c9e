// Blocks of memory with shared ownership.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

namespace edgewise {

inline constexpr size_t kAlignment = 64;
/// Every block from `allocate` may be read this far past its end, which lets kernels load a few whole vectors.
inline constexpr size_t kReadSlack = 256;

inline constexpr size_t kHugePageSize = 2 << 20;

/// Uninitialised, aligned to kAlignment, and followed by kReadSlack zero bytes. Large blocks ask for huge pages.
std::shared_ptr<std::byte> allocate(size_t size);
/// For memory that is written once: in a virtual machine, fresh huge pages can take five times as long to touch.
std::shared_ptr<std::byte> allocate_in_small_pages(size_t size);

/// A read-only range that keeps whatever owns it alive.
class Bytes {
 public:
  Bytes() = default;
  Bytes(std::shared_ptr<const std::byte> data, size_t size) : data_(std::move(data)), size_(size) {}
  static Bytes copy_of(const void* data, size_t size);

  template <typename T = std::byte>
  const T* data() const {
    return reinterpret_cast<const T*>(data_.get());
  }
  size_t size() const { return size_; }
  std::span<const std::byte> span() const { return {data(), size_}; }
  std::string_view text() const { return {data<char>(), size_}; }
  const std::shared_ptr<const std::byte>& shared() const { return data_; }

  /// Throws if the range does not lie inside this one.
  Bytes slice(size_t offset, size_t size) const;
  /// The same, for a range given by its address.
  Bytes slice_at(const void* start, size_t size) const;

 private:
  std::shared_ptr<const std::byte> data_;
  size_t size_ = 0;
};

}  // namespace edgewise
