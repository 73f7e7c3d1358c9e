// 4-bit weights by 8-bit inputs. A lane is a column, so no sum ever crosses lanes, and one layout serves any number of
// rows.
//
//     B, for each vector of columns and each block:    scales | zero points, if any | codes 0-7 | codes 8-15 | ...
//     A, for each 32 of the depth and each row:        32 steps, evens before odds in each eight | scale | offset

#include "backends/cpu_acc/simd/simd.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

#if !defined(EDGEWISE_HAS_CODE_PRODUCTS) && !defined(EDGEWISE_HAS_BYTE_PRODUCTS)
/// Adds to each 16 bits the products of their two codes and their two signed inputs.
EDGEWISE_INLINE I16 add_code_products(I16 sums, I32 codes, I32 inputs) {
  const I16 low_inputs = bits_as<I16>(bits_as<U16>(inputs) << 8) >> 8;
  return sums + (bits_as<I16>(codes) & 0xff) * low_inputs + (bits_as<I16>(codes) >> 8) * (bits_as<I16>(inputs) >> 8);
}

EDGEWISE_INLINE I32 add_halves(I16 x) { return (bits_as<I32>(bits_as<U32>(x) << 16) >> 16) + (bits_as<I32>(x) >> 16); }
#endif

/// The products of up to 32 codes and inputs in each lane.
class CodeSums {
 public:
#if defined(EDGEWISE_HAS_BYTE_PRODUCTS)
  EDGEWISE_INLINE explicit CodeSums(int32_t start = 0) : sums_(splat<I32>(start)) {}
  /// Codes are small enough to be either the signed or the unsigned operand.
  EDGEWISE_INLINE void add(I32 codes, I32 inputs) {
    sums_ = std::is_signed_v<ByteInput> ? add_byte_products<0>(sums_, inputs, codes)
                                        : add_byte_products<0>(sums_, codes, inputs);
  }
  EDGEWISE_INLINE I32 total() const { return sums_; }

 private:
  I32 sums_;
#else
  EDGEWISE_INLINE explicit CodeSums(int32_t start = 0) : start_(start) {}
  /// Each half of a lane gains 16 products of at most 15 x 127, which 16 bits hold.
  EDGEWISE_INLINE void add(I32 codes, I32 inputs) { halves_ = add_code_products(halves_, codes, inputs); }
  EDGEWISE_INLINE I32 total() const { return add_halves(halves_) + start_; }

 private:
  I16 halves_{};
  int32_t start_;
#endif
};

/// Each row takes a register for its integer sums and one for its float sums.
constexpr int kTileRows = kVectorRegisters >= 32 ? 12 : 5;
constexpr int kWordsPerUnit = 4;
/// Far enough to cover the latency of memory. Measured on Zen 4.
constexpr int64_t kPrefetchBytes = 2048;

template <int Rows, bool ZeroPoints>
__attribute__((noinline)) void multiply_tile(const BlockProduct& call, const std::byte* b, int64_t row,
                                             int64_t column) {
  F32 results[Rows];
  const F32 bias = call.bias != nullptr ? load<F32>(call.bias + column) : F32{};
  unroll<Rows>([&](int r) EDGEWISE_INLINED { results[r] = bias; });
  const RoundedInputs* a = call.a + row;
  const int64_t rows = call.rows;
  const int64_t units = call.b.block / 32;

  for (int64_t block = call.b.blocks; block > 0; --block) {
    const F32 scales = load<F32>(advance(b, int64_t{kVectorBytes}));
    const F32 zero_points = ZeroPoints ? load<F32>(advance(b, int64_t{kVectorBytes})) : F32{};
    for (int64_t unit = units; unit > 0; --unit, a += rows) {
      for (int64_t line = 0; line < (kWordsPerUnit + 1) * kVectorBytes; line += 64) {
        __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(b) + kPrefetchBytes + line));
      }
      CodeSums sums[Rows];
      if (!ZeroPoints) unroll<Rows>([&](int r) EDGEWISE_INLINED { sums[r] = CodeSums(a[r].offset); });
      unroll<kWordsPerUnit>([&](int word) EDGEWISE_INLINED {
        const U32 codes = load<U32>(b + word * kVectorBytes);
        unroll<2>([&](int half) EDGEWISE_INLINED {
          const I32 nibbles = bits_as<I32>(codes >> (4 * half) & 0x0f0f'0f0f);
          unroll<Rows>([&](int r) EDGEWISE_INLINED {
            sums[r].add(nibbles, splat<I32>(load<int32_t>(a[r].steps + 8 * word + 4 * half)));
          });
        });
      });
      b += kWordsPerUnit * kVectorBytes;
      unroll<Rows>([&](int r) EDGEWISE_INLINED {
        F32 sum = to_float(sums[r].total());
        if (ZeroPoints) sum += zero_points * (static_cast<float>(a[r].offset) / 8);
        results[r] += sum * (scales * a[r].scale);
      });
    }
  }
  unroll<Rows>([&](int r) EDGEWISE_INLINED {
    store_up_to(call.c + (row + r) * call.c_stride + column, results[r], call.columns - column);
  });
}

template <bool ZeroPoints>
void multiply_blocks(const BlockProduct& call) {
  const std::byte* b = call.b.data;
  for (int64_t column = 0; column < call.columns; column += kLanes) {
    int64_t row = 0;
    for (; row + kTileRows <= call.rows; row += kTileRows) multiply_tile<kTileRows, ZeroPoints>(call, b, row, column);
    for (; row + 4 <= call.rows; row += 4) multiply_tile<4, ZeroPoints>(call, b, row, column);
    for (; row < call.rows; ++row) multiply_tile<1, ZeroPoints>(call, b, row, column);
    b += call.b.blocks * call.b.block_vectors() * kVectorBytes;
  }
}

void block_product(const BlockProduct& call) {
  if (call.b.has_zero_points) {
    multiply_blocks<true>(call);
  } else {
    multiply_blocks<false>(call);
  }
}

}  // namespace

void add_block_product(KernelTable& table) { table.block_product = block_product; }

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
