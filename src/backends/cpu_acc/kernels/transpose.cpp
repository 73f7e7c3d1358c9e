#include "backends/cpu_acc/simd/simd.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

/// A square of kLanes, of which only `rows` x `columns` exist.
EDGEWISE_INLINE void transpose_square(const Block& block, const float* x, float* out, int64_t rows, int64_t columns) {
  F32 square[kLanes];
  unroll<kLanes>([&](int i) EDGEWISE_INLINED { square[i] = i < rows ? load<F32>(x + i * block.x_stride) : F32{}; });
  transpose(square);
  // With rows shorter than a vector and back to back, each store's excess is overwritten by those that follow.
  const bool dense = block.out_stride == block.rows && block.rows < kLanes;
  const float* end = static_cast<const float*>(block.out) + block.rows * block.columns;
  unroll<kLanes>([&](int i) EDGEWISE_INLINED {
    float* target = out + i * block.out_stride;
    if (i < columns) store_up_to(target, square[i], dense ? end - target : rows);
  });
}

void transpose_block(const Block& given) {
  const Block block = given;
  // Strips of a few cache lines, so that neither side is written or read a lone vector at a time.
  constexpr int64_t kStrip = 32;
  for (int64_t strip = 0; strip < block.rows; strip += kStrip) {
    for (int64_t column = 0; column < block.columns; column += kLanes) {
      for (int64_t row = strip; row < strip + kStrip && row < block.rows; row += kLanes) {
        const float* x = static_cast<const float*>(block.x) + row * block.x_stride + column;
        float* out = static_cast<float*>(block.out) + column * block.out_stride + row;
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

void add_transpose(KernelTable& table) { table.transpose = transpose_block; }

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
