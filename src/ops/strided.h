// Walking tensors whose elements lie at given strides. Strides and offsets count elements.
#pragma once

#include <array>
#include <initializer_list>
#include <span>

#include "graph/extent.h"

namespace edgewise {

/// The coordinates of the element with this row-major number.
Index coordinates_of(int64_t number, std::span<const int64_t> shape);
/// The strides that read an operand as if it were broadcast to `rank` dimensions: 0 wherever it repeats.
Index broadcast_strides(const Shape& operand, int rank);
/// Whether NumPy's rules broadcast `from` to exactly `to`.
bool broadcasts_to(const Shape& from, const Shape& to);
bool broadcasts_to(const Shape& from, const Extents& to);

/// A tensor seen as [outer, length, inner] around one axis.
struct AxisSplit {
  AxisSplit(const Shape& shape, int axis);

  int64_t lanes() const { return outer * inner; }
  /// Where the values along the axis begin, for each of the lanes. They lie `inner` apart.
  int64_t lane_start(int64_t lane) const { return lane / inner * length * inner + lane % inner; }

  int64_t outer;
  int64_t length;
  int64_t inner;
};

/// Visits a shape in row-major order, a row at a time, keeping an offset into each of several operands.
/// Neighbouring axes are merged wherever all operands allow it, so rows are as long as they can be.
struct StridedWalk {
  using Offsets = std::array<int64_t, 4>;
  struct Axis {
    int64_t length = 1;
    Offsets steps{};
  };

  /// One set of strides per operand.
  StridedWalk(std::span<const int64_t> shape, std::initializer_list<Index> strides);

  /// Removes one of the outer axes, for a caller that loops over it by itself.
  Axis take(int axis);

  /// Calls `visit(offsets)` at the start of each row.
  template <typename Visitor>
  void for_each_row(const Visitor& visit) const {
    if (row.length == 0) return;
    Index position{};
    for (Offsets offsets{};;) {
      visit(offsets);
      int axis = rank - 1;
      for (; axis >= 0 && ++position[axis] == outer[axis].length; --axis) {
        position[axis] = 0;
        for (size_t i = 0; i < offsets.size(); ++i) offsets[i] -= (outer[axis].length - 1) * outer[axis].steps[i];
      }
      if (axis < 0) return;
      for (size_t i = 0; i < offsets.size(); ++i) offsets[i] += outer[axis].steps[i];
    }
  }

  Axis row;  ///< Of length 0 if the shape is empty.
  std::array<Axis, kMaxRank> outer;
  int rank = 0;  ///< Of `outer`.
};

/// Copies a block of this shape. Source strides may be zero or negative. The two blocks must not share elements.
void copy_strided(std::span<const int64_t> shape, size_t element_size, const std::byte* from, const Index& from_strides,
                  std::byte* to, const Index& to_strides);

}  // namespace edgewise
