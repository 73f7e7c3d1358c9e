// The transforms of F(4, taps) along one axis, by the method of Toom and Cook: filter and signal are evaluated at a few
// points and at infinity, and their products are interpolated. The matrices follow from the points at compile time.
//
//     taps + 3 lines of inputs  ->  a line per position  -.
//                                                          matrix products  ->  a line per position  ->  4 outputs
//     taps lines of weights     ->  a line per position  -'

#include "backends/cpu_acc/kernels/reduction.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

constexpr int kTile = Winograd1dKernel::kTile;
/// Reciprocals and opposites follow one another, which keeps the rounding error least.
constexpr double kPoints[] = {0, 1, -1, 0.5, -2, 2, -0.5};
static_assert(kPoints[Winograd1dKernel::kBiasPosition] == 1);

/// A point's power, where the last position stands for infinity and so keeps only the highest of `powers`.
constexpr double power_at(int position, int positions, int power, int powers) {
  if (position == positions - 1) return power == powers - 1 ? 1 : 0;
  double result = 1;
  for (int i = 0; i < power; ++i) result *= kPoints[position];
  return result;
}

template <int Taps>
struct InputMatrix {
  static constexpr int kRows = kTile + Taps - 1;
  static constexpr int kColumns = kRows;

  /// A row holds the coefficients of the polynomial whose roots are the other positions' points.
  static constexpr double at(int position, int power) {
    double coefficients[kColumns] = {1};
    for (int other = 0; other < kRows - 1; ++other) {
      for (int i = kColumns - 1; i >= 0 && other != position; --i) {
        coefficients[i] = (i > 0 ? coefficients[i - 1] : 0) - kPoints[other] * coefficients[i];
      }
    }
    return coefficients[power];
  }
};

template <int Taps>
struct WeightMatrix {
  static constexpr int kRows = kTile + Taps - 1;
  static constexpr int kColumns = Taps;

  static constexpr double at(int position, int tap) {
    double result = power_at(position, kRows, tap, Taps);
    for (int other = 0; other < kRows - 1 && position < kRows - 1; ++other) {
      if (other != position) result /= kPoints[position] - kPoints[other];
    }
    return result;
  }
};

template <int Taps>
struct OutputMatrix {
  static constexpr int kRows = kTile;
  static constexpr int kColumns = kTile + Taps - 1;

  static constexpr double at(int output, int position) { return power_at(position, kColumns, output, kTile); }
};

/// Stores `finish(result, lanes that count)` for each vector of results.
template <typename Matrix, typename Finish>
EDGEWISE_INLINE void multiply_lines(const LineTransform& given, Finish finish) {
  const LineTransform call = given;
  for (int64_t tile = 0; tile < call.tiles; ++tile) {
    for (int64_t i = 0; i < call.length; i += kLanes) {
      const float* x = call.x.data + tile * call.x.tile_stride + i;
      F32 lines[Matrix::kColumns];
      unroll<Matrix::kColumns>([&](int column) EDGEWISE_INLINED {
        const bool is_missing = column == Matrix::kColumns - 1 && call.lacks_last_tap;
        lines[column] = is_missing ? F32{} : load<F32>(advance(x, call.x.line_stride));
      });
      float* out = call.out.data + tile * call.out.tile_stride + i;
      unroll<Matrix::kRows>([&](auto row) EDGEWISE_INLINED {
        F32 sum = -F32{};  // Adding minus zero changes no float, so compilers drop it.
        unroll<Matrix::kColumns>([&](auto column) EDGEWISE_INLINED {
          constexpr auto kFactor = static_cast<float>(Matrix::at(decltype(row)::value, decltype(column)::value));
          if constexpr (kFactor != 0) sum += lines[column] * kFactor;
        });
        store_up_to(advance(out, call.out.line_stride), finish(sum, call.length - i), call.length - i);
      });
    }
  }
}

template <typename Matrix>
void transform(const LineTransform& call) {
  multiply_lines<Matrix>(call, [](F32 result, int64_t) EDGEWISE_INLINED { return result; });
}

template <int Taps>
bool transform_output(const LineTransform& call) {
  const Clamp bounds = call.clamp;
  I32 in_range = splat<I32>(-1);
  multiply_lines<OutputMatrix<Taps>>(call, [&](F32 result, int64_t count) EDGEWISE_INLINED {
    in_range &= (result * result < kMostTileEnergy) | (lane_numbers() >= static_cast<int32_t>(count));
    return clamp(result, bounds.min, bounds.max);
  });
  return is_true_in_every_lane(in_range);
}

template <int Taps>
constexpr Winograd1dKernel kKernel{Taps, transform<InputMatrix<Taps>>, transform<WeightMatrix<Taps>>,
                                   transform_output<Taps>};

}  // namespace

void add_winograd_1d(KernelTable& table) {
  table.winograd_1d[0] = kKernel<3>;
  table.winograd_1d[1] = kKernel<4>;
  table.winograd_1d[2] = kKernel<5>;
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
