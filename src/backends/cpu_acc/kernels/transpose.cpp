#include "backends/cpu_acc/simd/simd.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

/// A square of kLanes, of which only `rows` x `columns` exist.
EDGEWISE_INLINE void transpose_square(const Block& block, const float* x, float* out, int64_t rows, int64_t columns) {
  F32 square[kLanes];
  unroll<kLanes>([&](int i) EDGEWISE_INLINED { square[i] = i < rows ? load<F32>(x + i * block.x.stride) : F32{}; });
  transpose(square);
  // With rows shorter than a vector and back to back, each store's excess is overwritten by those that follow.
  const bool dense = block.out.stride == block.rows && block.rows < kLanes;
  const float* end = static_cast<const float*>(block.out.data) + block.rows * block.columns;
  unroll<kLanes>([&](int i) EDGEWISE_INLINED {
    float* target = out + i * block.out.stride;
    if (i < columns) store_up_to(target, square[i], dense ? end - target : rows);
  });
}

/// Output vector `Part` of `Rows` interleaved ones: `mixed`, with the lanes that come from row `Row` put in.
template <int Rows, int Part, int Row, typename V, int... Lane>
EDGEWISE_INLINE V mix_in(V mixed, V row, std::integer_sequence<int, Lane...>) {
  // Row 0 starts out unmoved in `mixed`, and moves with row 1.
  return __builtin_shufflevector(
      mixed, row,
      ((Part * kLanesOf<V> + Lane) % Rows == Row ? kLanesOf<V> + (Part * kLanesOf<V> + Lane) / Rows
                                                 : (Row == 1 ? (Part * kLanesOf<V> + Lane) / Rows : Lane))...);
}

/// A few planes to dense pixels, as at the start of a network with channels first. Returns the columns that are left.
template <int Rows, typename V>
Block interleave(Block block) {
  const auto* x = static_cast<const LaneOf<V>*>(block.x.data);
  auto* out = static_cast<LaneOf<V>*>(block.out.data);
  for (; block.columns >= kLanesOf<V>; block.columns -= kLanesOf<V>, x += kLanesOf<V>, out += Rows * kLanesOf<V>) {
    V rows[Rows];
    unroll<Rows>([&](int r) EDGEWISE_INLINED { rows[r] = load<V>(x + r * block.x.stride); });
    unroll<Rows>([&](auto part) EDGEWISE_INLINED {
      V mixed = rows[0];
      unroll<Rows - 1>([&](auto r) EDGEWISE_INLINED {
        mixed = mix_in<Rows, decltype(part)::value, decltype(r)::value + 1>(
            mixed, rows[r + 1], std::make_integer_sequence<int, kLanesOf<V>>());
      });
      store(out + part * kLanesOf<V>, mixed);
    });
  }
  block.x.data = x;
  block.out.data = out;
  return block;
}

void interleave_three_byte_rows(const Block& given) {
  using Bytes16 = uint8_t __attribute__((vector_size(16)));  // Bytes are quick to shuffle only within so many.
  const Block rest = interleave<3, Bytes16>(given);
  for (int64_t i = 0; i < 3 * rest.columns; ++i) {
    static_cast<uint8_t*>(rest.out.data)[i] = static_cast<const uint8_t*>(rest.x.data)[i % 3 * rest.x.stride + i / 3];
  }
}

void transpose_block(const Block& given) {
  Block block = given;
  if (block.out.stride == block.rows && block.rows == 2) block = interleave<2, F32>(block);
  if (block.out.stride == block.rows && block.rows == 3) block = interleave<3, F32>(block);
  // Strips of a few cache lines, so that neither side is written or read a lone vector at a time.
  constexpr int64_t kStrip = 32;
  for (int64_t strip = 0; strip < block.rows; strip += kStrip) {
    for (int64_t column = 0; column < block.columns; column += kLanes) {
      for (int64_t row = strip; row < strip + kStrip && row < block.rows; row += kLanes) {
        const float* x = static_cast<const float*>(block.x.data) + row * block.x.stride + column;
        float* out = static_cast<float*>(block.out.data) + column * block.out.stride + row;
        if (row + kLanes <= block.rows && column + kLanes <= block.columns) {
          transpose_square(block, x, out, kLanes, kLanes);
        } else {
          transpose_square(block, x, out, block.rows - row, block.columns - column);
        }
      }
    }
  }
}

}  // namespace

void add_transpose(KernelTable& table) {
  table.transpose = transpose_block;
  table.transpose_three_byte_rows = interleave_three_byte_rows;
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
