#pragma once

#include "graph/op.h"
#include "ops/requantization.h"

namespace edgewise {

/// Min and Max on bool are "all" and "any".
enum class ReduceKind : uint8_t { Sum, Mean, Product, Min, Max };

constexpr bool adds_up(ReduceKind kind) { return kind == ReduceKind::Sum || kind == ReduceKind::Mean; }

/// Reduces the given axes to length 1. Dropping them is a Reshape.
struct Reduce {
  ReduceKind kind = ReduceKind::Sum;
  std::vector<int> axes;  ///< Ascending, from 0.
  Rounding rounding = Rounding::FixedPoint;

  std::string_view name() const;
  static constexpr std::string_view kName = "Reduce";
  static constexpr OpFamily kFamily = OpFamily::AlongAxes;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  Reduce before_transpose(const Permutation& permutation) const {
    return {kind, source_axes(axes, permutation), rounding};
  }
  size_t permutable_inputs(const Graph& graph, const Node& node) const;
  Int8Role int8_role(const Graph&, const Node&) const;
  bool operator==(const Reduce&) const = default;
};

/// The index of the largest or smallest value along an axis, which keeps length 1. Int64, unless int32 is requested.
struct ArgExtreme {
  int axis = 0;
  bool largest = true;
  bool last_of_equals = false;

  static constexpr std::string_view kName = "ArgExtreme";
  static constexpr OpFamily kFamily = OpFamily::AlongAxes;
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  ArgExtreme before_transpose(const Permutation& permutation) const {
    return {permutation[axis], largest, last_of_equals};
  }
  bool works_along(int given) const { return axis == given; }
  Int8Role int8_role(const Graph&, const Node&) const { return Int8Role::Ranks; }
  bool operator==(const ArgExtreme&) const = default;
};

}  // namespace edgewise
