// Which calls one plan serves.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace edgewise {

/// What tells one call from another, as a list of numbers: each argument's element type, rank and lengths, followed by
/// its values if they are known to the plan and small enough to trace.
using CallShapes = std::vector<int64_t>;

/// `known` lists the arguments whose values the plan is made for.
void read_call_shapes(std::span<const Tensor* const> arguments, std::span<const size_t> known, CallShapes& shapes);

/// The calls that found no plan ready. Only what has been seen to change is traced, so a model that always gets the
/// same shapes is planned with plain numbers, and everything that depends on them is folded.
class ShapeHistory {
 public:
  void add(const CallShapes& shapes);
  /// A model that is first given an empty input, such as a cache, is about to be given longer ones. So the lengths that
  /// `declared` leaves free are taken to vary in the others, without waiting to see it. Call it after `add`.
  void expect_growth(std::span<const Tensor* const> arguments, std::span<const Shape> declared);
  bool may_vary(size_t position) const { return states_[position] == State::Varies; }
  /// For a number that some lowering cannot trace.
  void fix(size_t position) { states_[position] = State::Fixed; }
  void fix_all() { std::ranges::fill(states_, State::Fixed); }
  /// Whether the latest shapes came twice among the few dozen before them. Once may be chance.
  bool recurs() const { return recurs_; }

 private:
  enum class State : uint8_t { Unchanged, Varies, Fixed };

  CallShapes latest_;
  std::vector<State> states_;
  std::array<size_t, 64> recent_hashes_{};
  size_t count_ = 0;
  bool recurs_ = false;
};

/// The shapes of one call, and if any of them vary, all others that satisfy the guards of a trace.
class ShapeClass {
 public:
  /// The class of this call alone.
  explicit ShapeClass(CallShapes shapes) : shapes_(std::move(shapes)) {}
  /// Starts a trace, and gives the arguments extents and traced values wherever the history allows. A known argument
  /// comes with its values as a constant, which it loses if one of them varies.
  ShapeClass(CallShapes shapes, const ShapeHistory& history, std::span<const size_t> known,
             std::span<GraphTensor> arguments);

  /// Null for the class of one call.
  const std::shared_ptr<ShapeTrace>& trace() const { return trace_; }
  /// Tells the history to leave these inputs of the trace alone in future.
  void report(const Pinned& pinned, ShapeHistory& history) const;
  /// For a class that has a trace. If the answer is yes, `terms` are the values of its terms.
  bool contains(const CallShapes& shapes, std::vector<int64_t>& terms) const;

 private:
  static constexpr int kFixed = -1;

  CallShapes shapes_;
  std::vector<int> inputs_;  ///< For each of those numbers, the trace's input that stands for it, or kFixed.
  std::shared_ptr<ShapeTrace> trace_;
};

}  // namespace edgewise
