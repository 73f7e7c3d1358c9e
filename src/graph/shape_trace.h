// The arithmetic on extents that went into a graph, and the guards under which the graph is valid.
#pragma once

#include <deque>
#include <map>
#include <tuple>
#include <vector>

#include "graph/extent.h"

namespace edgewise {

class ShapeTrace;

/// A coefficient for each product of terms, which are given by their ascending indices. It is a normal form, so
/// (past + 1) - past is the constant 1, and batch * length * 576 / (batch * length * 64) is 9.
using Polynomial = std::map<std::vector<int>, int64_t>;

/// How a varying extent is computed.
struct ShapeTerm {
  enum class Kind : uint8_t { Input, Quotient, Sum };

  ShapeTrace* trace;
  int index;
  Kind kind;
  Polynomial polynomial;  ///< In inputs and quotients, each of which is its own only factor.
  Extent dividend;
  Extent divisor;
};

/// Extents point into it, so it must outlive them.
class ShapeTrace {
 public:
  enum class Operation : uint8_t { Add, Multiply, Divide };
  enum class Relation : uint8_t { Equal, Less };
  struct Guard {
    Extent a;
    Extent b;
    Relation relation;
    bool holds;
  };

  ShapeTrace() = default;
  ShapeTrace(const ShapeTrace&) = delete;
  ShapeTrace& operator=(const ShapeTrace&) = delete;

  /// All inputs come before any arithmetic, so an input's number is its term's index.
  Extent add_input(int64_t value);
  size_t input_count() const { return input_count_; }

  /// `value` is the result for the shapes being traced.
  Extent record(Operation operation, Extent a, Extent b, int64_t value);
  void add_guard(const Guard& guard) { guards_.push_back(guard); }
  size_t guard_count() const { return guards_.size(); }
  /// For decisions that have left no mark on the graph.
  void drop_guards_from(size_t count) { guards_.resize(count); }
  std::vector<int> inputs_behind(const ShapeTerm& term) const;

  /// Ends the recording, and drops repeated guards.
  void finish();
  /// `values` begins with the inputs, and gains the other terms. Returns whether every guard holds.
  bool replay(std::vector<int64_t>& values) const;

 private:
  /// A term's index, or else -1 and a constant.
  using Identity = std::pair<int, int64_t>;
  static Identity identity_of(Extent extent);

  ShapeTerm& add_term(ShapeTerm::Kind kind);
  Extent extent_of(Polynomial polynomial, int64_t value);
  Extent compute(Operation operation, Extent a, Extent b, int64_t value);

  std::deque<ShapeTerm> terms_;
  size_t input_count_ = 0;
  std::vector<Guard> guards_;
  std::map<Polynomial, const ShapeTerm*> by_polynomial_;
  std::map<std::tuple<Operation, Identity, Identity>, Extent> results_;
};

}  // namespace edgewise
