#include "ops/strided.h"

#include <cstdlib>
#include <cstring>
#include <utility>

namespace edgewise {
namespace {

/// The side of the squares that a transposition works in, so that both sides stay in the first-level cache.
constexpr int64_t kTile = 32;

/// One axis of a copy, in bytes.
struct CopyAxis {
  int64_t length;
  int64_t from;
  int64_t to;
};

using PlaneCopy = void (*)(const std::byte* from, std::byte* to, CopyAxis rows, CopyAxis columns, size_t size);

/// `kSize` is the size of an item, or 0 if only `size` says it.
template <size_t kSize>
void copy_plane(const std::byte* __restrict from, std::byte* __restrict to, CopyAxis rows, CopyAxis columns,
                size_t size) {
  for (int64_t r = 0; r < rows.length; ++r) {
    const std::byte* source = from + r * rows.from;
    std::byte* target = to + r * rows.to;
    if (kSize != 0 && columns.from == 0 && columns.to == kSize) {
      for (int64_t c = 0; c < columns.length; ++c) std::memcpy(target + c * kSize, source, kSize);
      continue;
    }
#pragma GCC unroll 4
    for (int64_t c = 0; c < columns.length; ++c) {
      std::memcpy(target + c * columns.to, source + c * columns.from, kSize != 0 ? kSize : size);
    }
  }
}

using Bytes8 = uint8_t __attribute__((vector_size(8)));
using Halves8 = uint16_t __attribute__((vector_size(16)));
using Words4 = uint32_t __attribute__((vector_size(16)));

/// Transposes as many vectors as each has lanes, by interleaving the first half with the second, again and again.
template <typename Vector, size_t... kLane>
void transpose_square(const std::byte* from, int64_t from_stride, std::byte* to, int64_t to_stride,
                      std::index_sequence<kLane...>) {
  constexpr size_t kSide = sizeof...(kLane);
  std::array<Vector, kSide> v;
  (std::memcpy(&v[kLane], from + static_cast<int64_t>(kLane) * from_stride, sizeof(Vector)), ...);
  const auto low = [](Vector a, Vector b) { return __builtin_shufflevector(a, b, kLane / 2 + kLane % 2 * kSide...); };
  const auto high = [](Vector a, Vector b) {
    return __builtin_shufflevector(a, b, (kLane + kSide) / 2 + kLane % 2 * kSide...);
  };
#pragma GCC unroll 3
  for (size_t round = 1; round < kSide; round *= 2) {
    v = {(kLane % 2 == 0 ? low(v[kLane / 2], v[(kLane + kSide) / 2]) : high(v[kLane / 2], v[(kLane + kSide) / 2]))...};
  }
  (std::memcpy(to + static_cast<int64_t>(kLane) * to_stride, &v[kLane], sizeof(Vector)), ...);
}

/// For items that are adjacent along the source's rows and the target's columns.
template <typename Vector, int64_t kSize>
void transpose_plane(const std::byte* from, std::byte* to, CopyAxis rows, CopyAxis columns, size_t size) {
  constexpr int64_t kSide = sizeof(Vector) / kSize;
  if (rows.length < kSide || columns.length < kSide) return copy_plane<kSize>(from, to, rows, columns, size);
  for (int64_t row = 0; row < rows.length; row += kSide) {
    for (int64_t column = 0; column < columns.length; column += kSide) {
      const int64_t r = std::min(row, rows.length - kSide);  // The last squares overlap those before them.
      const int64_t c = std::min(column, columns.length - kSide);
      transpose_square<Vector>(from + r * kSize + c * columns.from, columns.from, to + r * rows.to + c * kSize, rows.to,
                               std::make_index_sequence<kSide>());
    }
  }
}

PlaneCopy choose_copy(size_t size, CopyAxis rows, CopyAxis columns) {
  const bool crosswise = rows.from == static_cast<int64_t>(size) && columns.to == rows.from;
  // clang-format off
  switch (size) {
    case 1: return crosswise ? transpose_plane<Bytes8, 1> : copy_plane<1>;
    case 2: return crosswise ? transpose_plane<Halves8, 2> : copy_plane<2>;
    case 4: return crosswise ? transpose_plane<Words4, 4> : copy_plane<4>;
    case 8: return copy_plane<8>;
    case 16: return copy_plane<16>;
    default: return copy_plane<0>;
  }
  // clang-format on
}

void copy_tiles(PlaneCopy copy, const std::byte* from, std::byte* to, CopyAxis rows, CopyAxis columns, size_t size) {
  const int64_t height = kTile * kTile / std::min(columns.length, kTile);
  const int64_t width = kTile * kTile / std::min(rows.length, kTile);
  for (int64_t r = 0; r < rows.length; r += height) {
    for (int64_t c = 0; c < columns.length; c += width) {
      copy(from + r * rows.from + c * columns.from, to + r * rows.to + c * columns.to,
           {std::min(height, rows.length - r), rows.from, rows.to},
           {std::min(width, columns.length - c), columns.from, columns.to}, size);
    }
  }
}

/// The outer axis along which the source is densest, if that beats the row; otherwise the innermost.
int partner_of(const StridedWalk& walk, const StridedWalk::Axis& row) {
  int best = walk.rank - 1;
  int64_t best_step = std::abs(row.steps[0]);
  for (int axis = 0; axis < walk.rank; ++axis) {
    const int64_t step = std::abs(walk.outer[axis].steps[0]);
    if (step == 0 || step >= best_step) continue;
    best = axis;
    best_step = step;
  }
  return best;
}

}  // namespace

Index coordinates_of(int64_t number, std::span<const int64_t> shape) {
  Index coordinates{};
  for (size_t axis = shape.size(); axis-- > 0; number /= shape[axis]) coordinates[axis] = number % shape[axis];
  return coordinates;
}

Index broadcast_strides(const Shape& operand, int rank) {
  const Index own = strides_of(operand);
  Index strides{};
  for (size_t i = 0; i < operand.size(); ++i) strides[rank - operand.size() + i] = operand[i] == 1 ? 0 : own[i];
  return strides;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(), [](int64_t a, int64_t b) { return a == 1 || a == b; });
}

bool broadcasts_to(const Shape& from, const Extents& to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(), [](int64_t a, Extent b) { return a == 1 || a == b; });
}

AxisSplit::AxisSplit(const Shape& shape, int axis)
    : outer(product(shape, 0, axis)),
      length(shape[axis]),
      inner(product(shape, axis + 1, static_cast<int>(shape.size()))) {}

StridedWalk::StridedWalk(std::span<const int64_t> shape, std::initializer_list<Index> strides) {
  for (size_t index = 0; index < shape.size(); ++index) {
    if (shape[index] == 1) continue;
    Axis next{shape[index]};
    bool continues = true;
    for (size_t i = 0; i < strides.size(); ++i) {
      next.steps[i] = strides.begin()[i][index];
      continues = continues && row.steps[i] == next.steps[i] * next.length;
    }
    if (continues || row.length <= 1 || next.length == 0) {
      next.length *= row.length;
    } else {
      outer[rank++] = row;
    }
    row = next;
  }
}

StridedWalk::Axis StridedWalk::take(int axis) {
  if (rank == 0) return {};
  std::rotate(outer.begin() + axis, outer.begin() + axis + 1, outer.begin() + rank);
  return outer[--rank];
}

void copy_strided(std::span<const int64_t> shape, size_t element_size, const std::byte* from, const Index& from_strides,
                  std::byte* to, const Index& to_strides) {
  StridedWalk walk(shape, {from_strides, to_strides});
  if (walk.row.length == 0) return;
  const auto bytes = static_cast<int64_t>(element_size);
  const auto in_bytes = [&](const StridedWalk::Axis& axis) {
    return CopyAxis{axis.length, axis.steps[0] * bytes, axis.steps[1] * bytes};
  };
  // A row that is contiguous on both sides is copied as one item.
  const bool contiguous = walk.row.steps[0] == 1 && walk.row.steps[1] == 1;
  const size_t size = contiguous ? walk.row.length * element_size : element_size;
  const StridedWalk::Axis inner = contiguous ? walk.take(walk.rank - 1) : walk.row;
  CopyAxis columns = in_bytes(inner);
  CopyAxis rows = in_bytes(walk.take(partner_of(walk, inner)));
  const bool transposes = rows.from != 0 && std::abs(rows.from) < std::abs(columns.from);
  if (transposes && columns.length < 4) std::swap(rows, columns);  // Keeps the inner loop long.
  const PlaneCopy copy = choose_copy(size, rows, columns);
  walk.for_each_row([&](const StridedWalk::Offsets& at) {
    if (transposes) return copy_tiles(copy, from + at[0] * bytes, to + at[1] * bytes, rows, columns, size);
    copy(from + at[0] * bytes, to + at[1] * bytes, rows, columns, size);
  });
}

}  // namespace edgewise
