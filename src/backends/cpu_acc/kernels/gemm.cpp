// Matrix products: a tile of sums stays in registers while one group of A at a time is broadcast against a panel of B.

#include "backends/cpu_acc/simd/math.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

struct Floats {
  using Sum = F32;
  static constexpr int kVectorBytesOfB = kVectorBytes;
  EDGEWISE_INLINE static F32 load_b(const std::byte* b) { return load<F32>(b); }
  EDGEWISE_INLINE static F32 add_products(F32 sum, F32 a, F32 b) { return a * b + sum; }
};

struct WidePairs {
  using Sum = I32;
  static constexpr int kVectorBytesOfB = kVectorBytes;
  EDGEWISE_INLINE static I32 load_b(const std::byte* b) { return load<I32>(b); }
  EDGEWISE_INLINE static I32 add_products(I32 sum, I32 a, I32 b) { return add_pair_products(sum, a, b); }
};

struct NarrowPairs : WidePairs {
  static constexpr int kVectorBytesOfB = kVectorBytes / 2;
  EDGEWISE_INLINE static I32 load_b(const std::byte* b) {
    return bits_as<I32>(load_widened<I16>(reinterpret_cast<const int8_t*>(b)));
  }
};

template <typename Format>
constexpr bool kIsFloat = std::is_same_v<Format, Floats>;

/// One panel's share of a call.
struct Panel {
  const std::byte* b;
  int64_t first;  ///< Its first column, counted from the call's.
  int64_t columns;
  /// Walks over the next panel while this one is multiplied, so that weights arrive from memory before they are due.
  uintptr_t prefetch;
  uintptr_t prefetch_step;  ///< Per pass of the inner loop, if the panel had one tile.
};

constexpr int kUnroll = 2;

template <typename Format, int Rows, int Vectors>
class Tile {
 public:
  EDGEWISE_INLINE static void run(const GemmCall& call, Panel& panel, int64_t row) {
    Tile tile;
    Lane* c = static_cast<Lane*>(call.c) + row * call.c_stride + panel.first;
    tile.start(call, panel, c);
    tile.multiply(call, panel, row);
    tile.finish(call, panel, c);
  }

 private:
  using Sum = typename Format::Sum;
  using Lane = LaneOf<Sum>;
  /// A float sum must wait for its previous addition, so a small tile keeps two sets and alternates.
  static constexpr int kSets = kIsFloat<Format> && Rows * Vectors <= 4 ? kUnroll : 1;
  static constexpr int kGroupBytes = Vectors * Format::kVectorBytesOfB;

  template <typename Body>
  EDGEWISE_INLINE static void each(Body body) {
    unroll<Rows * Vectors>([&](auto i) EDGEWISE_INLINED { body(i / Vectors, i % Vectors); });
  }

  EDGEWISE_INLINE void start(const GemmCall& call, const Panel& panel, const Lane* c) {
    if (call.accumulate) {
      each([&](int r, int v) EDGEWISE_INLINED { sums_[0][r][v] = load<Sum>(c + r * call.c_stride + v * kLanes); });
    } else if (kIsFloat<Format> && call.finish.bias != nullptr) {
      const float* bias = call.finish.bias + panel.first;
      each([&](int r, int v) EDGEWISE_INLINED { sums_[0][r][v] = load<Sum>(bias + v * kLanes); });
    }
  }

  EDGEWISE_INLINE void multiply(const GemmCall& call, Panel& panel, int64_t row) {
    const std::byte* starts[Rows];
    unroll<Rows>([&](int r) EDGEWISE_INLINED {
      starts[r] = call.a + (call.row_offsets != nullptr ? call.row_offsets[row + r] : (row + r) * call.row_stride);
    });
    const std::byte* b = panel.b;
    uintptr_t prefetch = panel.prefetch;
    const uintptr_t prefetch_step = panel.prefetch_step;
    const int64_t length = call.groups * 4;
    for (const int64_t segment : call.segments) {
      int64_t offset = segment;
      for (const int64_t end = segment + length - (kUnroll - 1) * 4; offset < end; offset += kUnroll * 4) {
        unroll<kUnroll>([&](auto u) EDGEWISE_INLINED { step(sums_[u % kSets], starts, offset + u * 4, b); });
        __builtin_prefetch(reinterpret_cast<const void*>(prefetch += prefetch_step), 0, 2);
      }
      if (offset < segment + length) step(sums_[0], starts, offset, b);
    }
    panel.prefetch = prefetch;
  }

  EDGEWISE_INLINE static void step(Sum (&sums)[Rows][Vectors], const std::byte* (&starts)[Rows], int64_t offset,
                                   const std::byte*& b) {
    Sum weights[Vectors];
    unroll<Vectors>([&](int v) EDGEWISE_INLINED { weights[v] = Format::load_b(b + v * Format::kVectorBytesOfB); });
    b += kGroupBytes;
    unroll<Rows>([&](int r) EDGEWISE_INLINED {
      const Sum a = splat<Sum>(load<Lane>(starts[r] + offset));
      unroll<Vectors>([&](int v) EDGEWISE_INLINED { sums[r][v] = Format::add_products(sums[r][v], a, weights[v]); });
    });
  }

  EDGEWISE_INLINE void finish(const GemmCall& call, const Panel& panel, Lane* c) {
    auto& sums = sums_[0];
    if constexpr (kSets > 1) each([&](int r, int v) EDGEWISE_INLINED { sums[r][v] += sums_[1][r][v]; });
    if constexpr (kIsFloat<Format>) {
      const Clamp bounds = call.finish.clamp;
      each([&](int r, int v) EDGEWISE_INLINED { sums[r][v] = clamp(sums[r][v], bounds.min, bounds.max); });
    }
    const int64_t stride = call.c_stride;
    const int64_t last = panel.columns - (Vectors - 1) * kLanes;
    if (last == kLanes) {
      each([&](int r, int v) EDGEWISE_INLINED { store(c + r * stride + v * kLanes, sums[r][v]); });
      return;
    }
    Sum ragged[Rows];
    each([&](int r, int v) EDGEWISE_INLINED {
      v + 1 < Vectors ? store(c + r * stride + v * kLanes, sums[r][v]) : store(&ragged[r], sums[r][v]);
    });
    for (int r = 0; r < Rows; ++r) store_up_to(c + r * stride + (Vectors - 1) * kLanes, ragged[r], last);
  }

  Sum sums_[kSets][Rows][Vectors] = {};
};

template <typename Format, int Rows, int Vectors>
__attribute__((noinline)) void run_tiles(const GemmCall& call, Panel& panel, int64_t row, int64_t count) {
  for (; count > 0; --count, row += Rows) Tile<Format, Rows, Vectors>::run(call, panel, row);
}

/// Full tiles, except that the last two share what is left evenly: a very short tile is slow.
template <typename Format, int Vectors>
void run_panel(const GemmCall& call, Panel& panel) {
  constexpr int kRows = tile_rows(Vectors, !kIsFloat<Format>);
  const int64_t tiles = (call.rows + kRows - 1) / kRows;
  panel.prefetch_step = static_cast<uint32_t>(panel.prefetch_step) / static_cast<uint32_t>(tiles);
  const int64_t full = call.rows % kRows == 0 ? tiles : (tiles > 2 ? tiles - 2 : 0);
  if (full > 0) run_tiles<Format, kRows, Vectors>(call, panel, 0, full);
  for (int64_t row = full * kRows; row < call.rows;) {
    const int64_t left = call.rows - row;
    const int64_t rows = left > kRows ? (left + 1) / 2 : left;
    unroll<kRows>([&](auto r) EDGEWISE_INLINED {
      if (rows == r + 1) run_tiles<Format, r + 1, Vectors>(call, panel, row, 1);
    });
    row += rows;
  }
}

template <typename Format>
void gemm(const GemmCall& call) {
  if (call.rows == 0) return;
  const int64_t vector_bytes = static_cast<int64_t>(call.segments.size()) * call.groups * Format::kVectorBytesOfB;
  const std::byte* b = call.b;
  for (int64_t column = call.columns.begin; column < call.columns.end;) {
    const Range range = call.panels.at(column);
    const int64_t vectors = (range.size() + kLanes - 1) / kLanes;
    const std::byte* next = b + vectors * vector_bytes;
    const bool own = call.upcoming.empty();
    Panel panel{b, column - call.columns.begin, range.size(),
                reinterpret_cast<uintptr_t>(own ? next : call.upcoming.data()),
                kUnroll * (own ? vectors * Format::kVectorBytesOfB : call.upcoming.size() / call.groups)};
    unroll<kPanelVectors + 1>([&](auto v) EDGEWISE_INLINED {
      if (vectors == v + 1) run_panel<Format, v + 1>(call, panel);
    });
    b = next;
    column = range.end;
  }
}

}  // namespace

void add_gemm(KernelTable& table) {
  constexpr int kIntegerRows = tile_rows(kPanelVectors, true);
  table.float_gemm = {"f32", DataType::Float32, DataType::Float32, tile_rows(kPanelVectors, false), gemm<Floats>};
  table.wide_gemm = {"i16", DataType::Int16, DataType::Int16, kIntegerRows, gemm<WidePairs>};
  table.narrow_gemm = {"i16xi8", DataType::Int16, DataType::Int8, kIntegerRows, gemm<NarrowPairs>};
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
