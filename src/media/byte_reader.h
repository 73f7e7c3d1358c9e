#pragma once

#include <cstdint>
#include <string_view>

#include "media/notes.h"

namespace edgewise {

/// Reads fields one after another from untrusted bytes, and throws rather than pass their end.
class ByteReader {
 public:
  enum class Order { LittleEndian, BigEndian };

  explicit ByteReader(std::string_view bytes, Order order = Order::LittleEndian) : rest_(bytes), order_(order) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(uint64_t count) {
    require_input(count <= rest_.size(), "the file is truncated: it lacks {} bytes or more", count - rest_.size());
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  ByteReader& skip(uint64_t count) {
    take(count);
    return *this;
  }

  /// An unsigned integer of up to 8 bytes.
  uint64_t number(size_t size) {
    const std::string_view bytes = take(size);
    uint64_t value = 0;
    for (size_t i = 0; i < size; ++i) {
      value = value << 8 | static_cast<uint8_t>(bytes[order_ == Order::BigEndian ? i : size - 1 - i]);
    }
    return value;
  }
  uint32_t u16() { return static_cast<uint32_t>(number(2)); }
  uint32_t u32() { return static_cast<uint32_t>(number(4)); }

 private:
  std::string_view rest_;
  Order order_;
};

}  // namespace edgewise
