#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace edgewise {

/// IEEE 754 binary16, for storage: arithmetic goes through float.
class Float16 {
 public:
  Float16() = default;

  /// Rounds to nearest, ties to even.
  explicit Float16(float value) {
    const float magnitude = std::fabs(value);
    uint32_t bits = 0;
    if (std::isnan(value)) {
      bits = kInfinity | 0x200;
    } else if (magnitude >= 65520.0F) {
      bits = kInfinity;
    } else if (magnitude < 0x1p-14F) {
      bits = static_cast<uint32_t>(std::nearbyint(magnitude * 0x1p24F));
    } else {
      const uint32_t wide = std::bit_cast<uint32_t>(magnitude) - kRebias;
      bits = (wide + 0xfff + (wide >> 13 & 1)) >> 13;
    }
    bits_ = static_cast<uint16_t>(bits | (std::signbit(value) ? kSign : 0));
  }

  operator float() const {
    const uint32_t bits = bits_ & ~kSign;
    const uint32_t rebias = bits >= kInfinity ? 2 * kRebias : kRebias;
    const float magnitude =
        bits < 0x400 ? static_cast<float>(bits) * 0x1p-24F : std::bit_cast<float>((bits << 13) + rebias);
    return std::bit_cast<float>(std::bit_cast<uint32_t>(magnitude) | (bits_ & kSign) << 16);
  }

 private:
  static constexpr uint32_t kSign = 0x8000;
  static constexpr uint32_t kInfinity = 0x7c00;
  static constexpr uint32_t kRebias = (127 - 15) << 23;

  uint16_t bits_;
};

}  // namespace edgewise
