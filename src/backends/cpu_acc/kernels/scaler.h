// From int32 sums to bytes while they are still in registers.
#pragma once

#include "backends/cpu_acc/kernels/block.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {

/// Carries out a SumScaling whose output is int8 or uint8. Each `column` is the first of a vector.
class Scaler {
 public:
  EDGEWISE_INLINE explicit Scaler(const SumScaling& scaling)
      : factors_(scaling.factors),
        biases_(scaling.biases),
        offset_(scaling.output == DataType::UInt8 ? Narrower<uint8_t>::kOffset : 0),
        narrower_({scaling.clamp.min - static_cast<float>(offset_), scaling.clamp.max - static_cast<float>(offset_)}),
        zero_(splat<I16>(static_cast<int16_t>(scaling.zero_point - offset_))) {}

  /// What the sums must start from.
  EDGEWISE_INLINE static I32 start(const SumScaling& scaling, int64_t column) {
    return kMultipliesSums ? load<I32>(scaling.biases + column) : I32{};
  }

  EDGEWISE_INLINE I32 scaled(I32 sums, int64_t column) const {
    if constexpr (kMultipliesSums) return multiply_q31(sums, load<I32>(factors_ + column));
    return round_to_int(to_float(sums) * load<F32>(factors_ + column) + load<F32>(biases_ + column));
  }

  /// The bytes of the four vectors that `scaled(i)` gives.
  template <typename Scaled>
  EDGEWISE_INLINE I8 packed(Scaled scaled) const {
    const auto lanes = [&](int lane) EDGEWISE_INLINED { return scaled(lane / kLanes); };
    return narrower_(lanes, zero_) ^ static_cast<int8_t>(offset_);
  }

 private:
  const int32_t* factors_;
  const int32_t* biases_;
  int offset_;  ///< Unsigned outputs are packed as signed ones, and then moved.
  Narrower<int8_t> narrower_;
  I16 zero_;
};

/// Stores the start of each of some rows that lie `row_bytes` apart. Kept out of the tiles, for their size.
__attribute__((noinline)) inline void store_ragged_bytes(std::byte* out, int64_t stride, const I8* rows, int row_bytes,
                                                         int count, int64_t bytes) {
  const auto* row = reinterpret_cast<const std::byte*>(rows);
  for (int r = 0; r < count; ++r) std::memcpy(out + r * stride, row + r * row_bytes, bytes);
}

/// Stores the first `bytes` of each row, which is quickest if that is `Usual`. The rows lie `RowBytes` apart in `rows`.
template <int Rows, int RowBytes, int Usual, int Count>
EDGEWISE_INLINE void store_byte_rows(std::byte* out, int64_t stride, const I8 (&rows)[Count], int64_t bytes) {
  if (bytes != Usual) {
    I8 ragged[Count];  // A copy, so that the usual case stays in registers.
    unroll<Count>([&](int n) EDGEWISE_INLINED { ragged[n] = rows[n]; });
    return store_ragged_bytes(out, stride, ragged, RowBytes, Rows, bytes);
  }
  unroll<Rows>([&](int r) EDGEWISE_INLINED {
    std::memcpy(advance(out, stride), reinterpret_cast<const std::byte*>(rows) + r * RowBytes, Usual);
  });
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
