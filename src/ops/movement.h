// Operators that move elements without looking at them. They take any element type.
// A per-axis quantisation follows its axis.
#pragma once

#include "graph/op.h"

namespace edgewise {

/// The same bytes under another shape. Costs nothing at run time. May be asked for another element type or
/// quantisation, which reinterprets the bytes.
struct Reshape {
  Shape shape;

  static constexpr std::string_view kName = "Reshape";
  static constexpr OpFamily kFamily = OpFamily::Movement;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const Reshape&) const = default;
};

/// Output axis i is input axis `permutation[i]`.
struct Transpose {
  std::vector<int> permutation;

  static constexpr std::string_view kName = "Transpose";
  static constexpr OpFamily kFamily = OpFamily::Movement;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const Transpose&) const = default;
};

struct SliceAxis {
  int64_t start = 0;
  int64_t length = 0;
  int64_t step = 1;  ///< May be negative.

  bool operator==(const SliceAxis&) const = default;
};

/// One entry per input axis, each within bounds.
struct Slice {
  std::vector<SliceAxis> axes;

  static constexpr std::string_view kName = "Slice";
  static constexpr OpFamily kFamily = OpFamily::Movement;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  Slice before_transpose(const Permutation& permutation) const { return {reordered(axes, inverse_of(permutation))}; }
  bool operator==(const Slice&) const = default;
};

/// The inputs share one element type and quantisation.
struct Concat {
  int axis = 0;

  static constexpr std::string_view kName = "Concat";
  static constexpr OpFamily kFamily = OpFamily::Movement;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  Concat before_transpose(const Permutation& permutation) const { return {permutation[axis]}; }
  size_t permutable_inputs(const Graph& graph, const Node& node) const;
  size_t value_inputs(const Node& node) const;
  bool operator==(const Concat&) const = default;
};

/// Repeats along the axes of length 1, by NumPy's rules.
struct Broadcast {
  Shape shape;

  static constexpr std::string_view kName = "Broadcast";
  static constexpr OpFamily kFamily = OpFamily::Movement;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const Broadcast&) const = default;
};

enum class PadMode : uint8_t {
  Constant,
  Reflect,    ///< c b | a b c | b a
  Symmetric,  ///< b a | a b c | c b
  Edge,       ///< a a | a b c | c c
  Wrap,       ///< b c | a b c | a b
};

/// Inputs: x, and optionally one stored value to pad with. The default is a real zero, that is, the zero point.
struct Pad {
  std::vector<int64_t> before;  ///< One per axis, none negative.
  std::vector<int64_t> after;
  PadMode mode = PadMode::Constant;

  static constexpr std::string_view kName = "Pad";
  static constexpr OpFamily kFamily = OpFamily::Movement;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  Pad before_transpose(const Permutation& permutation) const;
  size_t value_inputs(const Node& node) const;
  bool operator==(const Pad&) const = default;
};

}  // namespace edgewise
