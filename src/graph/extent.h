// Lengths that remember how they follow from the shapes of a model's inputs.
//
// A graph is lowered and optimised for one set of input shapes, and then serves every other set for which the same
// decisions would have been taken. Code computes with an Extent as it would with a number. Arithmetic is recorded in a
// ShapeTrace, and each comparison leaves a guard there, which later shapes must satisfy.
#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <vector>

#include "graph/types.h"

namespace edgewise {

struct ShapeTerm;

/// Thrown when a varying extent is used as a plain number. A rewrite that throws it is passed over. After a lowering
/// has thrown it, these inputs of the trace no longer vary, and each of their values gets a plan of its own.
struct Pinned {
  std::vector<int> inputs;
};

/// The value of each term of a trace, for one set of inputs.
using TermValues = std::span<const int64_t>;

class Extent {
 public:
  Extent() = default;
  template <std::integral T>
  Extent(T value) : value_(static_cast<int64_t>(value)) {}
  Extent(int64_t value, const ShapeTerm* term) : value_(value), term_(term) {}

  /// Throws Pinned if it varies, so code that knows nothing of extents is never wrong for other shapes.
  operator int64_t() const {
    if (varies()) pin();
    return value_;
  }
  /// The value, with a guard that it stays so. For what takes few values, such as a remainder.
  int64_t settled() const;
  /// The value for the shapes being traced, without a guard. Only for messages and estimates.
  int64_t current() const { return value_; }
  int64_t at(TermValues values) const;

  bool varies() const { return term_ != nullptr; }
  /// Whether the two are equal for all shapes. Unlike ==, it leaves no guard, so it suits optional short cuts.
  bool is(Extent other) const { return term_ == other.term_ && value_ == other.value_; }
  const ShapeTerm* term() const { return term_; }
  [[noreturn]] void pin() const;

  // What the operators below call. Arithmetic throws on overflow, and division truncates.
  static Extent add(Extent a, Extent b);
  static Extent multiply(Extent a, Extent b);
  static Extent divide(Extent a, Extent b);
  static bool equal(Extent a, Extent b);
  static bool less(Extent a, Extent b);

 private:
  int64_t value_ = 0;
  const ShapeTerm* term_ = nullptr;
};

template <typename T>
concept ExtentOrInteger = std::same_as<T, Extent> || std::integral<T>;
template <typename A, typename B>
concept ExtentOperands = ExtentOrInteger<A> && ExtentOrInteger<B> && !(std::integral<A> && std::integral<B>);

// These are templates so that they are better matches than the built-in operators, which would pin their operands.
// clang-format off
template <typename A, typename B> requires ExtentOperands<A, B>
Extent operator+(A a, B b) { return Extent::add(a, b); }
template <typename A, typename B> requires ExtentOperands<A, B>
Extent operator-(A a, B b) { return Extent::add(a, Extent::multiply(b, -1)); }
template <typename A, typename B> requires ExtentOperands<A, B>
Extent operator*(A a, B b) { return Extent::multiply(a, b); }
template <typename A, typename B> requires ExtentOperands<A, B>
Extent operator/(A a, B b) { return Extent::divide(a, b); }
template <typename A, typename B> requires ExtentOperands<A, B>
Extent operator%(A a, B b) { return a - a / b * b; }
template <typename A, typename B> requires ExtentOperands<A, B>
bool operator==(A a, B b) { return Extent::equal(a, b); }
template <typename A, typename B> requires ExtentOperands<A, B>
bool operator!=(A a, B b) { return !Extent::equal(a, b); }
template <typename A, typename B> requires ExtentOperands<A, B>
bool operator<(A a, B b) { return Extent::less(a, b); }
template <typename A, typename B> requires ExtentOperands<A, B>
bool operator>(A a, B b) { return Extent::less(b, a); }
template <typename A, typename B> requires ExtentOperands<A, B>
bool operator<=(A a, B b) { return !Extent::less(b, a); }
template <typename A, typename B> requires ExtentOperands<A, B>
bool operator>=(A a, B b) { return !Extent::less(a, b); }
// clang-format on

inline Extent operator-(Extent a) { return a * -1; }
inline Extent& operator+=(Extent& a, Extent b) { return a = a + b; }
inline Extent& operator-=(Extent& a, Extent b) { return a = a - b; }
inline Extent& operator*=(Extent& a, Extent b) { return a = a * b; }
inline Extent& operator/=(Extent& a, Extent b) { return a = a / b; }

/// A shape, or the values of a small integer tensor.
class Extents : public std::vector<Extent> {
 public:
  using std::vector<Extent>::vector;
  Extents() = default;
  Extents(const Shape& shape) : std::vector<Extent>(shape.begin(), shape.end()) {}

  // As for one Extent.
  operator Shape() const { return {begin(), end()}; }
  Shape current() const;
  Shape at(TermValues values) const;
  bool varies() const { return std::ranges::any_of(*this, &Extent::varies); }
  bool is(const Extents& other) const { return std::ranges::equal(*this, other, &Extent::is); }
  friend bool operator==(const Extents& a, const Extents& b) { return std::ranges::equal(a, b, &Extent::equal); }

  Extent product() const { return product(0, static_cast<int>(size())); }
  /// Of the entries [begin, end).
  Extent product(int begin, int end) const;
};

/// NumPy's broadcasting. Throws if the shapes do not fit.
Extents broadcast_extents(const Extents& a, const Extents& b);

inline std::string to_string(Extent extent) { return std::to_string(extent.current()); }
inline std::string to_string(const Extents& extents) { return to_string(Dims{extents.current()}); }

}  // namespace edgewise

template <>
struct fmt::formatter<edgewise::Extent> : edgewise::ToStringFormatter {};
template <>
struct fmt::formatter<edgewise::Extents> : edgewise::ToStringFormatter {};
