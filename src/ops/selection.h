// Picking elements by their values. NaN counts as larger than any number.
#pragma once

#include "graph/op.h"

namespace edgewise {

/// The `count` largest or smallest values along an axis, the most extreme first, and their indices.
/// Equal values keep their order.
struct TopK {
  int axis = 0;
  int64_t count = 1;
  bool largest = true;
  DataType index_type = DataType::Int64;

  static constexpr std::string_view kName = "TopK";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const TopK&) const = default;
};

/// The int64 coordinates of the stored values that are not zero, as a dynamic output [count, rank].
struct NonZero {
  bool transposed = false;  ///< Gives [rank, count] instead.

  static constexpr std::string_view kName = "NonZero";
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const NonZero&) const = default;
};

/// (data, mask): the slices along an axis where a bool vector holds, as a dynamic output. A short mask drops the rest.
struct Compress {
  int axis = 0;

  static constexpr std::string_view kName = "Compress";
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const Compress&) const = default;
};

/// The distinct slices along an axis. Four dynamic outputs: those slices, where each first occurs, which of them each
/// of the input's slices is, and how often each occurs.
struct Unique {
  int axis = 0;
  bool sorted = false;  ///< Ascending, rather than in order of first occurrence.
  DataType index_type = DataType::Int64;

  static constexpr std::string_view kName = "Unique";
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const Unique&) const = default;
};

}  // namespace edgewise
