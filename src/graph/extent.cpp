#include "graph/extent.h"

#include "base/checked.h"
#include "graph/shape_trace.h"

namespace edgewise {
namespace {

/// Null if neither varies.
ShapeTrace* trace_of(Extent a, Extent b) {
  const ShapeTerm* term = a.varies() ? a.term() : b.term();
  return term != nullptr ? term->trace : nullptr;
}

}  // namespace

int64_t Extent::settled() const {
  equal(*this, value_);
  return value_;
}

int64_t Extent::at(TermValues values) const { return varies() ? values[term_->index] : value_; }

void Extent::pin() const { throw Pinned{term_->trace->inputs_behind(*term_)}; }

Extent Extent::add(Extent a, Extent b) {
  const int64_t sum = checked_add(a.value_, b.value_);
  ShapeTrace* trace = trace_of(a, b);
  return trace != nullptr ? trace->record(ShapeTrace::Operation::Add, a, b, sum) : Extent(sum);
}

Extent Extent::multiply(Extent a, Extent b) {
  const int64_t product = checked_multiply(a.value_, b.value_);
  ShapeTrace* trace = trace_of(a, b);
  return trace != nullptr ? trace->record(ShapeTrace::Operation::Multiply, a, b, product) : Extent(product);
}

Extent Extent::divide(Extent a, Extent b) {
  require(b != 0, "a length is divided by zero");
  const int64_t quotient = b.value_ == -1 ? checked_multiply(a.value_, -1) : a.value_ / b.value_;
  ShapeTrace* trace = trace_of(a, b);
  return trace != nullptr ? trace->record(ShapeTrace::Operation::Divide, a, b, quotient) : Extent(quotient);
}

bool Extent::equal(Extent a, Extent b) {
  const bool holds = a.value_ == b.value_;
  if (a.term_ != b.term_) trace_of(a, b)->add_guard({a, b, ShapeTrace::Relation::Equal, holds});
  return holds;
}

bool Extent::less(Extent a, Extent b) {
  const bool holds = a.value_ < b.value_;
  if (a.term_ != b.term_) trace_of(a, b)->add_guard({a, b, ShapeTrace::Relation::Less, holds});
  return holds;
}

Shape Extents::current() const {
  Shape shape(size());
  std::ranges::transform(*this, shape.begin(), &Extent::current);
  return shape;
}

Shape Extents::at(TermValues values) const {
  Shape shape(size());
  std::ranges::transform(*this, shape.begin(), [&](Extent extent) { return extent.at(values); });
  return shape;
}

Extent Extents::product(int begin, int end) const {
  Extent result = 1;
  for (int i = begin; i < end; ++i) result *= (*this)[i];
  return result;
}

Extents broadcast_extents(const Extents& a, const Extents& b) {
  Extents result = a.size() >= b.size() ? a : b;
  const Extents& shorter = a.size() >= b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    Extent& length = result[result.size() - shorter.size() + i];
    const Extent other = shorter[i];
    if (other.is(1)) continue;
    if (length.is(1) || (length.current() == 1 && other.current() != 1 && length == 1)) {
      length = other;
    } else if (length.current() == other.current() && length == other) {
      if (!other.varies()) length = other;
    } else {
      require(other == 1, "the shapes {} and {} do not broadcast", a, b);
    }
  }
  return result;
}

}  // namespace edgewise
