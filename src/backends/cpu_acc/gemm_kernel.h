// A matrix kernel: what it multiplies, the tile that it works in, how its weights are packed, and what it costs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/os/pipeline.h"
#include "ops/requantization.h"

namespace edgewise::cpu_acc {

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

/// How a matrix's columns are cut into the panels that are packed, and multiplied, together.
struct Panels {
  int64_t columns = 0;
  int64_t lanes = 1;
  int64_t vectors_each = 1;

  int64_t vectors() const { return (columns + lanes - 1) / lanes; }
  /// A lone last vector joins the panel before it: too few sums would leave the multipliers waiting.
  int64_t count() const { return vectors() <= 1 ? vectors() : (vectors() + vectors_each - 2) / vectors_each; }
  /// The first column of a panel, or `columns` for `count()`.
  int64_t start(int64_t panel) const { return panel == count() ? columns : panel * vectors_each * lanes; }
  /// The panel that starts at this column.
  Range at(int64_t column) const {
    return {column, columns - column <= (vectors_each + 1) * lanes ? columns : column + vectors_each * lanes};
  }
  int64_t padded(int64_t width) const { return (width + lanes - 1) / lanes * lanes; }
};

/// What a float kernel does to each sum before it stores it. Integer kernels store bare sums.
struct SumFinish {
  const float* bias = nullptr;  ///< From the call's first column; null for none.
  Clamp clamp;
};

/// For a kernel that requantises its own int32 sums: by SumRule::Multiplied if its instruction set has that rule, and
/// else by Affine, whose tables hold the bits of floats.
struct SumScaling {
  DataType output = DataType::Int32;  ///< Int8, UInt8 or Int16. Int32 stands for bare sums, and the rest is not read.
  const int32_t* factors = nullptr;
  const int32_t* biases = nullptr;
  int32_t zero_point = 0;
  Clamp clamp;
};

/// C = A x B. A row of A is read in 32-bit groups: one float, or several narrow integers.
/// It may be scattered in segments, which is how a convolution's window is read in place.
struct GemmCall {
  const std::byte* a = nullptr;
  int64_t rows = 0;
  int64_t row_stride = 0;                ///< In bytes.
  const int32_t* row_offsets = nullptr;  ///< In bytes; if given, in place of the stride.
  std::span<const int64_t> segments;     ///< Byte offsets from a row's start.
  int64_t groups = 0;                    ///< Per segment.

  const std::byte* b = nullptr;  ///< Packed, from the first of `columns`: per panel, per group, the padded columns.
  Panels panels;
  Range columns;  ///< Whole panels.
  /// Memory to fetch into cache meanwhile. By default, each panel fetches the one that follows it.
  const std::byte* upcoming = nullptr;
  uint32_t upcoming_per_group = 0;  ///< In bytes.

  std::byte* c = nullptr;  ///< Float or int32, from the first of `columns`.
  int64_t c_stride = 0;
  bool accumulate = false;  ///< Add to what C holds. Not with a bias.
  SumFinish finish;
  /// If not null, C is int8 or uint8. The tables start at column 0. Only for a kernel that `requantizes`.
  const SumScaling* requantization = nullptr;
  bool stores_halves = false;  ///< C is float16. Only for a kernel on float16.

  __attribute__((always_inline)) int64_t c_size() const {
    return requantization != nullptr ? 1 : (stores_halves ? 2 : 4);
  }
};

struct GemmKernel {
  const char* name = nullptr;

  /// Float inputs give float sums, and float16 ones never accumulate. 16-bit inputs and their weights have their zero
  /// points taken out; 8-bit inputs are the stored values.
  DataType a_type{};
  DataType b_type{};
  /// If not 0, a weight of greater magnitude could saturate the instruction.
  int largest_weight = 0;

  int mr = 0;             ///< The rows of a tile.
  int lanes = 0;          ///< The columns of a vector.
  int panel_vectors = 0;  ///< The vectors of a tile, so NR is this times `lanes`.

  int group_granule = 1;  ///< A segment has a multiple of this many groups.
  /// Reorders a packed panel within its vectors, if the instructions want that. Narrow weights are still 16-bit then.
  void (*arrange)(std::byte* panel, int64_t groups, int64_t vectors) = nullptr;

  bool requantizes = false;

  double groups_per_cycle = 0;  ///< Times a vector of columns, on a typical core.
  /// The same arithmetic on the same packed weights, scheduled for each kind of core.
  void (*schedules[kPipelineCount])(const GemmCall&) = {};

  void run(const GemmCall& call) const {
#if defined(__aarch64__)
    schedules[static_cast<int>(current_pipeline())](call);
#else
    schedules[0](call);
#endif
  }

  Panels panels(int64_t columns) const { return {columns, lanes, panel_vectors}; }
  /// The most columns that a panel has.
  int64_t widest_panel() const { return int64_t{lanes} * (panel_vectors + 1); }
  int64_t group_size() const { return 4 / static_cast<int64_t>(size_of(a_type)); }
  /// What one group of one column takes in B.
  int64_t group_bytes() const { return group_size() * static_cast<int64_t>(size_of(b_type)); }
  /// For a segment of this many elements.
  int64_t groups_for(int64_t length) const {
    const int64_t granule = group_size() * group_granule;
    return (length + granule - 1) / granule * group_granule;
  }
  /// For one row by one vector of columns. For choosing among kernels and algorithms.
  double cycles(int64_t depth) const { return static_cast<double>(groups_for(depth)) / groups_per_cycle; }
};

/// The matrix kernels of one instruction set.
class GemmKernels {
 public:
  /// Takes the place of any for the same operands, as an extension of an instruction set does.
  void add(const GemmKernel& kernel);
  /// Null if there is none. 8-bit inputs match a kernel of either sign, which its `a_type` then gives.
  const GemmKernel* find(DataType a_type, DataType b_type) const;
  /// For operands that every instruction set has: float32 by float32, and int16 by int16 or int8.
  const GemmKernel& of(DataType a_type, DataType b_type) const { return *find(a_type, b_type); }
  const GemmKernel& of(DataType both) const { return of(both, both); }
  std::span<GemmKernel> all() { return {kernels_, count_}; }

 private:
  // No container, whose code each instruction set would compile in its own way for the linker to choose among.
  GemmKernel kernels_[8];
  size_t count_ = 0;
};

}  // namespace edgewise::cpu_acc
