#include "graph/shape_trace.h"

#include <optional>

#include "base/checked.h"

namespace edgewise {
namespace {

/// Far more than real shapes need. A file could otherwise square a sum again and again.
constexpr size_t kMostProducts = 64;
constexpr size_t kHighestDegree = 12;

Polynomial polynomial_of(Extent extent) {
  return extent.varies() ? extent.term()->polynomial : Polynomial{{{}, extent.current()}};
}

Polynomial polynomial_sum(Polynomial a, const Polynomial& b) {
  for (const auto& [factors, coefficient] : b) a[factors] = checked_add(a[factors], coefficient);
  return a;
}

Polynomial polynomial_product(const Polynomial& a, const Polynomial& b) {
  Polynomial result;
  for (const auto& [left, left_coefficient] : a) {
    for (const auto& [right, right_coefficient] : b) {
      std::vector<int> factors;
      std::ranges::merge(left, right, std::back_inserter(factors));
      result[factors] = checked_add(result[factors], checked_multiply(left_coefficient, right_coefficient));
    }
  }
  return result;
}

/// Nothing unless the divisor is a single product that divides each of the dividend's.
std::optional<Polynomial> exact_quotient(const Polynomial& dividend, const Polynomial& divisor) {
  const auto& [common, common_coefficient] = *divisor.begin();
  if (divisor.size() > 1 || common_coefficient < 0) return std::nullopt;
  Polynomial result;
  for (const auto& [factors, coefficient] : dividend) {
    if (coefficient % common_coefficient != 0 || !std::ranges::includes(factors, common)) return std::nullopt;
    std::vector<int> rest;
    std::ranges::set_difference(factors, common, std::back_inserter(rest));
    result[rest] = coefficient / common_coefficient;
  }
  return result;
}

/// Nothing on overflow or a division by zero.
std::optional<int64_t> evaluate(const ShapeTerm& term, TermValues values) {
  if (term.kind == ShapeTerm::Kind::Quotient) {
    const int64_t dividend = term.dividend.at(values);
    const int64_t divisor = term.divisor.at(values);
    return divisor == 0 || dividend == INT64_MIN ? std::nullopt : std::optional(dividend / divisor);
  }
  int64_t sum = 0;
  for (const auto& [factors, coefficient] : term.polynomial) {
    int64_t product = coefficient;
    for (const int factor : factors) {
      if (__builtin_mul_overflow(product, values[factor], &product)) return std::nullopt;
    }
    if (__builtin_add_overflow(sum, product, &sum)) return std::nullopt;
  }
  return sum;
}

}  // namespace

ShapeTrace::Identity ShapeTrace::identity_of(Extent extent) {
  return extent.varies() ? Identity(extent.term()->index, 0) : Identity(-1, extent.current());
}

ShapeTerm& ShapeTrace::add_term(ShapeTerm::Kind kind) {
  const auto index = static_cast<int>(terms_.size());
  ShapeTerm& term = terms_.emplace_back(ShapeTerm{this, index, kind});
  if (kind != ShapeTerm::Kind::Sum) {
    term.polynomial[{index}] = 1;
    by_polynomial_[term.polynomial] = &term;
  }
  return term;
}

Extent ShapeTrace::add_input(int64_t value) {
  ++input_count_;
  return {value, &add_term(ShapeTerm::Kind::Input)};
}

Extent ShapeTrace::extent_of(Polynomial polynomial, int64_t value) {
  std::erase_if(polynomial, [](const auto& product) { return product.second == 0; });
  if (polynomial.empty() || polynomial.rbegin()->first.empty()) return value;
  const ShapeTerm*& known = by_polynomial_[polynomial];
  if (known == nullptr) {
    ShapeTerm& term = add_term(ShapeTerm::Kind::Sum);
    term.polynomial = std::move(polynomial);
    known = &term;
  }
  const Extent result(value, known);
  const auto is_too_high = [](const auto& product) { return product.first.size() > kHighestDegree; };
  if (known->polynomial.size() > kMostProducts || std::ranges::any_of(known->polynomial, is_too_high)) result.pin();
  return result;
}

Extent ShapeTrace::compute(Operation operation, Extent a, Extent b, int64_t value) {
  if (operation == Operation::Add) return extent_of(polynomial_sum(polynomial_of(a), polynomial_of(b)), value);
  if (operation == Operation::Multiply) return extent_of(polynomial_product(polynomial_of(a), polynomial_of(b)), value);
  if (a.is(b)) return 1;
  if (auto exact = exact_quotient(polynomial_of(a), polynomial_of(b))) return extent_of(*std::move(exact), value);
  ShapeTerm& term = add_term(ShapeTerm::Kind::Quotient);
  term.dividend = a;
  term.divisor = b;
  return {value, &term};
}

Extent ShapeTrace::record(Operation operation, Extent a, Extent b, int64_t value) {
  const std::tuple key(operation, identity_of(a), identity_of(b));
  if (const auto found = results_.find(key); found != results_.end()) return found->second;
  return results_.emplace(key, compute(operation, a, b, value)).first->second;
}

std::vector<int> ShapeTrace::inputs_behind(const ShapeTerm& term) const {
  std::vector<bool> needed(term.index + 1);
  needed.back() = true;
  std::vector<int> inputs;
  for (int index = term.index; index >= 0; --index) {
    if (!needed[index]) continue;
    const ShapeTerm& part = terms_[index];
    if (part.kind == ShapeTerm::Kind::Input) inputs.push_back(index);
    for (const Extent operand : {part.dividend, part.divisor}) {
      if (operand.varies()) needed[operand.term()->index] = true;
    }
    for (const auto& [factors, coefficient] : part.polynomial) {
      for (const int factor : factors) needed[factor] = true;
    }
  }
  return inputs;
}

void ShapeTrace::finish() {
  const auto key = [](const Guard& guard) {
    return std::tuple(identity_of(guard.a), identity_of(guard.b), guard.relation);
  };
  std::ranges::sort(guards_, {}, key);
  guards_.erase(std::ranges::unique(guards_, {}, key).begin(), guards_.end());
  guards_.shrink_to_fit();
  by_polynomial_.clear();
  results_.clear();
}

bool ShapeTrace::replay(std::vector<int64_t>& values) const {
  values.resize(terms_.size());
  for (size_t index = input_count_; index < terms_.size(); ++index) {
    const std::optional<int64_t> value = evaluate(terms_[index], values);
    if (!value) return false;
    values[index] = *value;
  }
  return std::ranges::all_of(guards_, [&](const Guard& guard) {
    const int64_t a = guard.a.at(values);
    const int64_t b = guard.b.at(values);
    return (guard.relation == Relation::Equal ? a == b : a < b) == guard.holds;
  });
}

}  // namespace edgewise
