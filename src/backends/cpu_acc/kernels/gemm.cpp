// C = A x B. A tile of MR x NR sums stays in registers while the depth is walked, one group at a time. A group is the
// 32 bits of depth that a lane takes at once: one float, two 16-bit values or four bytes.
//
//     A, where it lies            B, packed in panels of NR columns       C
//     row 0:  g0 g1 g2 ...        g0:  col 0 | col 1 | ... | col NR-1     MR rows of NR sums
//     row 1:  g0 g1 g2 ...        g1:  col 0 | col 1 | ... | col NR-1
//     ... MR rows                 ...  and then the next panel
//
// Each group of a row of A is broadcast against the same group's vectors of B. MR is `Rows`, and NR is `Vectors`
// vectors.

#include "backends/cpu_acc/kernels/gemm_formats.h"
#include "backends/cpu_acc/kernels/gemm_in_order.h"
#include "backends/cpu_acc/kernels/scaler.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

template <typename Format>
constexpr bool kIsFloat = std::is_same_v<Format, Floats<false>> || std::is_same_v<Format, Floats<true>>;

/// Whether a tile can requantise its own sums. Where that goes through floats, it pays only for the 8-bit dot product.
template <typename Format>
constexpr bool kRequantizes = kMultipliesSums&& std::is_same_v<typename Format::Sum, I32>;
#if defined(EDGEWISE_HAS_BYTE_PRODUCTS)
template <>
constexpr bool kRequantizes<Int8DotProduct> = true;
#endif

template <typename Format>
constexpr int most_rows(int vectors) {
  return tile_rows(vectors, !kIsFloat<Format>) / Format::kRowGranule * Format::kRowGranule;
}

[[maybe_unused]] EDGEWISE_INLINE F32 total(F32 a, F32 b) { return a + b; }
[[maybe_unused]] EDGEWISE_INLINE I32 total(I32 a, I32 b) { return wrapping_add(a, b); }

/// One panel's share of a call, and how far its tiles have got.
struct Panel {
  const std::byte* b;
  const float* bias;
  int64_t first_column;
  int64_t columns;
  const std::byte* a;
  const int32_t* row_offsets;
  std::byte* c;
  /// Walks over the next panel while this one is multiplied, so that weights arrive from memory before they are due.
  uintptr_t prefetch;
  uintptr_t prefetch_step;  ///< Per pass of the inner loop.
};

/// Groups per pass of the inner loop.
constexpr int kUnroll = kMultipliesByLane ? kLanes : 2;

/// Stores the first `lanes` of one vector for each row. Kept out of the tiles, which it would double in size.
__attribute__((noinline)) void store_ragged(std::byte* c, int64_t stride, const void* vectors, int rows,
                                            int64_t lanes) {
  for (int r = 0; r < rows; ++r) store_up_to(c + r * stride, load<I32>(static_cast<const I32*>(vectors) + r), lanes);
}

struct Place {
  int row;
  int vector;
};

template <typename Format, int Rows, int Vectors, Pipeline Core>
class Tile {
 public:
  EDGEWISE_INLINE static void run(const GemmCall& call, Panel& panel) {
    Tile tile;
    tile.start(call, panel);
    tile.multiply(call, panel);
    tile.finish(call, panel);
  }

 private:
  using Sum = typename Format::Sum;
  /// A format that takes rows in pairs multiplies an odd last row twice.
  static constexpr int kRows = (Rows + Format::kRowGranule - 1) / Format::kRowGranule * Format::kRowGranule;
  /// A sum must wait for its previous addition, so a small tile keeps two sets and alternates.
  static constexpr int kSets = Rows * Vectors <= (kIsFloat<Format> ? 6 : 2) && Format::kRowGranule == 1 ? 2 : 1;

  /// Calls `body(sum, its place in C, its vector)` for each sum, and returns the row of C after the tile.
  template <typename Body>
  EDGEWISE_INLINE std::byte* each(std::byte* c, int64_t stride, Body body) {
    unroll<Rows>([&](int r) EDGEWISE_INLINED {
      std::byte* row = advance(c, stride * 4);
      unroll<Vectors>([&](int v) EDGEWISE_INLINED { body(sums_[0][r][v], row + v * kVectorBytes, v); });
    });
    return c;
  }
  template <typename Body>
  EDGEWISE_INLINE static void each(Body body) {
    unroll<Rows * Vectors>([&](int i) EDGEWISE_INLINED { body(i / Vectors, i % Vectors); });
  }

  EDGEWISE_INLINE void start(const GemmCall& call, const Panel& panel) {
    if (kIsFloat<Format> && panel.bias != nullptr) {
      each([&](int r, int v) EDGEWISE_INLINED { sums_[0][r][v] = load<Sum>(panel.bias + v * kLanes); });
    } else if (kMultipliesSums && kRequantizes<Format> && call.requantization != nullptr) {
      each([&](int r, int v) EDGEWISE_INLINED {
        sums_[0][r][v] = bits_as<Sum>(Scaler::start(*call.requantization, panel.first_column + v * kLanes));
      });
      Format::to_row_order(sums_[0]);  // Which is its own inverse.
    } else if (call.accumulate) {
      each(panel.c, call.c_stride, [](Sum& sum, const std::byte* c, int) EDGEWISE_INLINED { sum = load<Sum>(c); });
    }
  }

  EDGEWISE_INLINE void multiply(const GemmCall& call, Panel& panel) {
    const std::byte* starts[kRows];
    if (panel.row_offsets != nullptr) {
      unroll<Rows>([&](int r) EDGEWISE_INLINED { starts[r] = panel.a + panel.row_offsets[r]; });
      panel.row_offsets += Rows;
    } else {
      const std::byte* a = panel.a;
      unroll<Rows>([&](int r) EDGEWISE_INLINED { starts[r] = advance(a, call.row_stride); });
      panel.a = a;
    }
    starts[kRows - 1] = starts[Rows - 1];

    const std::byte* b = panel.b;
    uintptr_t prefetch = panel.prefetch;
    for (int64_t offset : call.segments) {
      const auto add = [&]<int Groups>() EDGEWISE_INLINED {
        Format::template add<Groups>(sums_, starts, offset, b);
        b += Groups * Vectors * Format::kVectorBytesOfB;
        offset += Groups * 4;
        asm("" : "+r"(offset));  // Otherwise compilers work out beforehand where each pointer will end, in every tile.
      };
      const int64_t end = offset + call.groups * 4;
      while ((end - offset) & (kUnroll * 4 - 1)) add.template operator()<Format::kGroupGranule>();
      if constexpr (Core == Pipeline::OutOfOrder) {
        while (offset != end) {
          add.template operator()<kUnroll>();
          __builtin_prefetch(reinterpret_cast<const void*>(prefetch += panel.prefetch_step), 0, 2);
        }
      } else if (offset != end) {
        for (InOrderLoop<Format, Core> loop(starts, offset, b); offset != end; offset += kUnroll * 4) {
          loop.add(sums_[0], starts, offset, b);
          b += kUnroll * Vectors * kVectorBytes;
          __builtin_prefetch(reinterpret_cast<const void*>(prefetch += panel.prefetch_step), 0, 2);
        }
      }
    }
    panel.prefetch = prefetch;
  }

  EDGEWISE_INLINE void finish(const GemmCall& call, Panel& panel) {
    unroll<kSets>([&](int set) EDGEWISE_INLINED { Format::to_row_order(sums_[set]); });
    if constexpr (kSets > 1)
      each([&](int r, int v) EDGEWISE_INLINED { sums_[0][r][v] = total(sums_[0][r][v], sums_[1][r][v]); });
    if constexpr (std::is_same_v<Sum, F32>) {
      if (!kIsFloat<Format> && panel.bias != nullptr) {  // Narrower sums could not start from it.
        each([&](int r, int v) EDGEWISE_INLINED { sums_[0][r][v] += load<Sum>(panel.bias + v * kLanes); });
      }
      const Clamp bounds = call.finish.clamp;
      if (bounds.min > -kInfinity || bounds.max < kInfinity) {
        each([&](int r, int v) EDGEWISE_INLINED { sums_[0][r][v] = clamp(sums_[0][r][v], bounds.min, bounds.max); });
      }
    }
    if constexpr (kRequantizes<Format>) {
      if (call.requantization != nullptr) return store_bytes(Scaler(*call.requantization), call.c_stride, panel);
    }
#if defined(EDGEWISE_HAS_HALF_PRODUCTS)
    if (call.stores_halves) {
      return store_narrow<2>(call.c_stride, panel, [&](auto place) EDGEWISE_INLINED {
        const auto sums = [&](Place at) EDGEWISE_INLINED {
          return at.row < Rows && at.vector < Vectors ? sums_[0][at.row][at.vector] : F32{};
        };
        return to_halves(sums(place(0)), sums(place(1)));
      });
    }
#endif
    if (panel.columns == Vectors * kLanes) {
      panel.c = each(panel.c, call.c_stride, [](Sum sum, std::byte* c, int) EDGEWISE_INLINED { store(c, sum); });
      return;
    }
    Sum ragged[Rows];
    Sum* next = ragged;
    std::byte* last = panel.c + (Vectors - 1) * kVectorBytes;
    panel.c = each(panel.c, call.c_stride, [&](Sum sum, std::byte* c, int v) EDGEWISE_INLINED {
      if (v + 1 < Vectors) {
        store(c, sum);
      } else {
        store(next++, sum);
      }
    });
    store_ragged(last, call.c_stride * 4, ragged, Rows, panel.columns - (Vectors - 1) * kLanes);
  }

  EDGEWISE_INLINE void store_bytes(const Scaler& scaler, int64_t stride, Panel& panel) {
    store_narrow<1>(stride, panel, [&](auto place) EDGEWISE_INLINED {
      return scaler.packed([&](int i) EDGEWISE_INLINED {
        const auto [r, v] = place(i);
        return r < Rows && v < Vectors ? scaler.scaled(sums_[0][r][v], panel.first_column + v * kLanes) : I32{};
      });
    });
  }

  /// For elements of `Size` bytes. `narrowed(place)` gives a vector of them, where `place(i)` is the row and the vector
  /// of its i-th sums, which may lie outside the tile. Rows that are short enough share a vector.
  template <int Size, typename Narrowed>
  EDGEWISE_INLINE void store_narrow(int64_t stride, Panel& panel, Narrowed narrowed) {
    constexpr int kPerVector = 4 / Size;
    constexpr int kPerRow = kPerVector % Vectors == 0 ? Vectors : (Vectors + kPerVector - 1) / kPerVector * kPerVector;
    constexpr int kRowBytes = kPerRow * kLanes * Size;
    constexpr int kCount = (Rows * kPerRow + kPerVector - 1) / kPerVector;
    I8 narrow[kCount];
    unroll<kCount>([&](int n) EDGEWISE_INLINED {
      narrow[n] = narrowed([&](int i) EDGEWISE_INLINED {
        return Place{(n * kPerVector + i) / kPerRow, (n * kPerVector + i) % kPerRow};
      });
    });
    store_byte_rows<Rows, kRowBytes, Vectors * kLanes * Size>(advance(panel.c, Rows * stride * Size), stride * Size,
                                                              narrow, panel.columns * Size);
  }

  Sum sums_[kSets][kRows][Vectors] = {};
};

template <typename Format, int Rows, int Vectors, Pipeline Core = Pipeline::OutOfOrder>
__attribute__((noinline)) void run_tiles(const GemmCall& call, Panel& panel, int64_t count) {
  for (; count > 0; --count) Tile<Format, Rows, Vectors, Core>::run(call, panel);
}

/// Full tiles, except that the last two share what is left evenly: a very short tile is slow.
template <typename Format, int Vectors, Pipeline Core>
void run_panel(const GemmCall& call, Panel& panel, uint32_t upcoming_per_group) {
  constexpr int kRows = Core == Pipeline::OutOfOrder ? most_rows<Format>(Vectors) : kInOrderRows;
  const auto rows = static_cast<uint32_t>(call.rows);
  const uint32_t tiles = (rows + kRows - 1) / kRows;
  panel.prefetch_step = kUnroll * upcoming_per_group / tiles;
  uint32_t full = rows % kRows == 0 ? tiles : (tiles > 2 ? tiles - 2 : 0);
  if (Core != Pipeline::OutOfOrder && rows % kRows > 1) full = rows / kRows;  // Only full ones are scheduled by hand.
  if (full > 0) run_tiles<Format, kRows, Vectors, Core>(call, panel, full);
  for (uint32_t left = rows - full * kRows; left > 0;) {
    const uint32_t height = left > kRows ? (left + 1) / 2 : left;
    unroll<most_rows<Format>(Vectors)>([&](auto r) EDGEWISE_INLINED {
      if (height == r + 1) run_tiles<Format, r + 1, Vectors>(call, panel, 1);
    });
    left -= height;
  }
}

template <typename Format, Pipeline Core>
void gemm(const GemmCall& call) {
  if (call.rows == 0) return;
  const int64_t vector_bytes = static_cast<int64_t>(call.segments.size()) * call.groups * Format::kVectorBytesOfB;
  const std::byte* b = call.b;
  for (int64_t column = call.columns.begin; column < call.columns.end;) {
    const Range range = call.panels.at(column);
    const int64_t first = column - call.columns.begin;
    const int64_t vectors = (range.size() + kLanes - 1) / kLanes;
    const std::byte* next = b + vectors * vector_bytes;
    const bool own = call.upcoming == nullptr;
    Panel panel{b,
                call.finish.bias != nullptr ? call.finish.bias + first : nullptr,
                column,
                range.size(),
                call.a,
                call.row_offsets,
                call.c + first * call.c_size(),
                reinterpret_cast<uintptr_t>(own ? next : call.upcoming),
                0};
    unroll<kPanelVectors + 1>([&](auto v) EDGEWISE_INLINED {
      constexpr Pipeline kSchedule = v + 1 == kInOrderVectors ? Core : Pipeline::OutOfOrder;
      if (vectors == v + 1)
        run_panel<Format, v + 1, kSchedule>(call, panel,
                                            own ? (v + 1) * Format::kVectorBytesOfB : call.upcoming_per_group);
    });
    b = next;
    column = range.end;
  }
}

/// Completes a kernel with what follows from its format.
template <typename Format>
GemmKernel in_format(GemmKernel kernel) {
  kernel.mr = most_rows<Format>(kPanelVectors);
  kernel.lanes = kLanes;
  kernel.requantizes = kRequantizes<Format>;
  kernel.panel_vectors = kPanelVectors;
  kernel.group_granule = Format::kGroupGranule;
  unroll<kPipelineCount>([&](auto core) {
    constexpr auto kCore =
        static_cast<Pipeline>(ProductInstruction<Format>::kWeightBytes > 0 ? decltype(core)::value : 0);
    kernel.schedules[core] = gemm<Format, kCore>;
  });
  return kernel;
}

}  // namespace

void add_gemm(KernelTable& table) {
  using enum DataType;
  GemmKernels& kernels = table.gemm;
  // An extension compiles only the formats that its instructions change.
#if !defined(EDGEWISE_INHERITS_FLOATS)
  kernels.add(in_format<Floats<false>>({.name = "f32", .a_type = Float32, .b_type = Float32, .groups_per_cycle = 2}));
#if defined(EDGEWISE_LOADS_HALVES)
  kernels.add(
      in_format<Floats<true>>({.name = "f32xf16", .a_type = Float32, .b_type = Float16, .groups_per_cycle = 2}));
#endif
#endif
#if !defined(EDGEWISE_INHERITS_PAIRS)
  kernels.add(in_format<Int16Pairs<false>>({.name = "i16",
                                            .a_type = Int16,
                                            .b_type = Int16,
                                            .arrange = kArrangePairs,
                                            .groups_per_cycle = kPairGroupsPerCycle}));
  kernels.add(in_format<Int16Pairs<true>>({.name = "i16xi8",
                                           .a_type = Int16,
                                           .b_type = Int8,
                                           .arrange = kArrangePairs,
                                           .groups_per_cycle = kPairGroupsPerCycle}));
#endif
#if defined(EDGEWISE_HAS_HALF_PRODUCTS)
  kernels.add(in_format<Float16Pairs>({.name = "f16", .a_type = Float16, .b_type = Float16, .groups_per_cycle = 2}));
  add_half_depthwise(table);
#else
  add_block_product(table);
  add_depthwise_3x3(table);
#endif
#if defined(EDGEWISE_HAS_BYTE_PRODUCTS)
  add_byte_depthwise(table);
  kernels.add(in_format<Int8DotProduct>({.name = "i8",
                                         .a_type = data_type_of<ByteInput>(),
                                         .b_type = Int8,
                                         .arrange = Int8DotProduct::arrange,
                                         .groups_per_cycle = 2 * Int8DotProduct::kGroupGranule}));
#elif defined(EDGEWISE_HAS_SMALL_BYTE_PRODUCTS)
  // Two products of a byte by a weight within 64 add up within 16 bits.
  kernels.add(in_format<Int7DotProduct>(
      {.name = "i8xi7", .a_type = UInt8, .b_type = Int8, .largest_weight = 64, .groups_per_cycle = 1}));
#endif
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
