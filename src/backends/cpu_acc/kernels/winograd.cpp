// Winograd's minimal filtering for 3x3 windows (Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks").
//
// The matrices are scaled to whole numbers, so the same code is exact on 8-bit layers: transformed inputs and weights
// fit 16 bits, sums may wrap around in 32, and the scale is divided out of the final, small, result.

#include "backends/cpu_acc/simd/math.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

template <int N, typename V>
struct Line {
  V at[N];
};

struct Tile2 {
  static constexpr int kSize = 2;
  static constexpr int kWeightGain = 3;
  /// Results come out multiplied by kOddScale << kShift.
  static constexpr uint32_t kOddScale = 1, kOddInverse = 1, kShift = 2;

  template <typename V>
  EDGEWISE_INLINE static Line<4, V> input(const V (&d)[4]) {
    return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
  }
  template <typename V>
  EDGEWISE_INLINE static Line<4, V> weights(const V (&g)[3]) {
    const V ends = g[0] + g[2];
    return {g[0] + g[0], ends + g[1], ends - g[1], g[2] + g[2]};
  }
  template <typename V>
  EDGEWISE_INLINE static Line<2, V> output(const V (&m)[4]) {
    return {m[0] + m[1] + m[2], m[1] - m[2] - m[3]};
  }
};

/// The last weight is a quarter of its due, and its product is made good on the way out: otherwise it would overflow.
struct Tile4 {
  static constexpr int kSize = 4;
  static constexpr int kWeightGain = 12;
  static constexpr uint32_t kOddScale = 9, kOddInverse = 0x38e3'8e39, kShift = 6;

  template <typename V>
  EDGEWISE_INLINE static Line<6, V> input(const V (&d)[6]) {
    const V even = d[4] - d[2] * 4, odd = d[3] - d[1] * 4;
    const V outer = d[4] - d[2], inner = d[3] - d[1];
    return {(d[0] - d[2]) * 4 + outer, even + odd,        even - odd,
            outer + inner * 2,         outer - inner * 2, (d[5] - d[3]) - inner * 4};
  }
  template <typename V>
  EDGEWISE_INLINE static Line<6, V> weights(const V (&g)[3]) {
    const V ends = V{} - (g[0] + g[2]) * 4, rising = g[0] + g[2] * 4;
    return {g[0] * 6, ends - g[1] * 4, ends + g[1] * 4, rising + g[1] * 2, rising - g[1] * 2, g[2] * 6};
  }
  template <typename V>
  EDGEWISE_INLINE static Line<4, V> output(const V (&m)[6]) {
    const V near_sum = m[1] + m[2], near_difference = m[1] - m[2];
    const V far_sum = m[3] + m[4], far_difference = m[3] - m[4];
    return {m[0] + near_sum + far_sum, near_difference + far_difference * 2, near_sum + far_sum * 4,
            near_difference + far_difference * 8 + m[5] * 4};
  }
};
static_assert(Tile4::kOddScale * Tile4::kOddInverse == 1);

/// Applies a transform from In to Out values down the columns of a square, and then along its rows.
template <int In, int Out, typename V, typename Transform, typename Read, typename Write>
EDGEWISE_INLINE void transform_square(Transform transform, Read read, Write write) {
  V half[Out][In];
  unroll<In>([&](int x) EDGEWISE_INLINED {
    V column[In];
    unroll<In>([&](int y) EDGEWISE_INLINED { column[y] = read(y, x); });
    const Line<Out, V> line = transform(column);
    unroll<Out>([&](int y) EDGEWISE_INLINED { half[y][x] = line.at[y]; });
  });
  unroll<Out>([&](int y) EDGEWISE_INLINED {
    const Line<Out, V> line = transform(half[y]);
    unroll<Out>([&](int x) EDGEWISE_INLINED { write(y, x, line.at[x]); });
  });
}

template <typename Tile, typename V>
void transform_input(const WinogradTiles& tiles) {
  constexpr int kSide = Tile::kSize + 2;
  const WinogradTiles call = tiles;
  for (int64_t tile = 0; tile < call.tiles; ++tile) {
    for (int64_t channel = 0; channel < call.channels; channel += kLanesOf<V>) {
      auto* column = static_cast<const LaneOf<V>*>(call.pixels) + tile * Tile::kSize * call.pixel_stride + channel;
      auto* pixel = column;
      auto* value = static_cast<LaneOf<V>*>(call.values) + tile * call.tile_stride + channel;
      transform_square<kSide, kSide, V>([](const auto& line) EDGEWISE_INLINED { return Tile::input(line); },
                                        [&](int y, int) EDGEWISE_INLINED {
                                          if (y == 0) pixel = advance(column, call.pixel_stride);
                                          return load<V>(advance(pixel, call.row_stride));
                                        },
                                        [&](int, int, V result)
                                            EDGEWISE_INLINED { store(advance(value, call.position_stride), result); });
    }
  }
}

template <typename Tile, typename V>
void transform_weights(const std::byte* taps, int64_t tap_stride, std::byte* positions, int64_t position_stride,
                       int64_t bytes) {
  for (int64_t offset = 0; offset < bytes; offset += kVectorBytes) {
    std::byte* position = positions + offset;
    transform_square<3, Tile::kSize + 2, V>(
        [](const auto& line) EDGEWISE_INLINED { return Tile::weights(line); },
        [&](int y, int x) EDGEWISE_INLINED { return load<V>(taps + (y * 3 + x) * tap_stride + offset); },
        [&](int, int, V result) EDGEWISE_INLINED { store(advance(position, position_stride), result); });
  }
}

template <typename Tile, typename V>
bool transform_output(const WinogradTiles& tiles) {
  constexpr int kSize = Tile::kSize;
  constexpr int kSide = kSize + 2;
  constexpr float kScale = Tile::kOddScale << Tile::kShift;
  const WinogradTiles call = tiles;
  I32 in_range = splat<I32>(-1);
  for (int64_t tile = 0; tile < call.tiles; ++tile) {
    const int64_t width = call.width - tile * kSize;
    for (int64_t channel = 0; channel < call.channels; channel += kLanes) {
      auto* column = static_cast<const LaneOf<V>*>(call.values) + tile * call.tile_stride + channel;
      auto* value = column;
      const F32 bias = call.finish.bias != nullptr ? load<F32>(call.finish.bias + channel) : F32{};
      V results[kSize][kSize];
      F32 energy{};
      transform_square<kSide, kSize, V>(
          [](const auto& line) EDGEWISE_INLINED { return Tile::output(line); },
          [&](int y, int) EDGEWISE_INLINED {
            if (y == 0) value = advance(column, call.position_stride);
            return load<V>(advance(value, kSide * call.position_stride));
          },
          [&](int y, int x, V result) EDGEWISE_INLINED {
            if constexpr (std::is_same_v<V, F32>) {
              energy += result * result;
              results[y][x] = clamp(result * (1 / kScale) + bias, call.finish.clamp.min, call.finish.clamp.max);
            } else {
              results[y][x] = bits_as<V>(bits_as<I32>(result * Tile::kOddInverse) >> Tile::kShift);
            }
          });
      in_range &= energy < kMostTileEnergy * kScale * kScale;

      auto* corner = static_cast<LaneOf<V>*>(call.pixels) + tile * kSize * call.pixel_stride + channel;
      const auto pixel = [&](int64_t y, int64_t x) { return corner + y * call.row_stride + x * call.pixel_stride; };
      if (call.height >= kSize && width >= kSize && channel + kLanes <= call.channels) {
        unroll<kSize * kSize>(
            [&](int i) EDGEWISE_INLINED { store(pixel(i / kSize, i % kSize), results[i / kSize][i % kSize]); });
        continue;
      }
      for (int64_t y = 0; y < kSize && y < call.height; ++y) {
        for (int64_t x = 0; x < kSize && x < width; ++x)
          store_up_to(pixel(y, x), results[y][x], call.channels - channel);
      }
    }
  }
  return is_true_in_every_lane(in_range);
}

template <typename Tile, typename Operand, typename Sum>
constexpr WinogradKernel kKernel = {Tile::kSize,
                                    transform_input<Tile, Operand>,
                                    transform_weights<Tile, Operand>,
                                    transform_output<Tile, Sum>,
                                    INT16_MAX / (Tile::kWeightGain * Tile::kWeightGain),
                                    INT32_MAX >> Tile::kShift};

}  // namespace

void add_winograd(KernelTable& table) {
  table.float_winograd[0] = kKernel<Tile2, F32, F32>;
  table.float_winograd[1] = kKernel<Tile4, F32, F32>;
  table.integer_winograd[0] = kKernel<Tile2, U16, U32>;
  table.integer_winograd[1] = kKernel<Tile4, U16, U32>;
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
