#include "diagnose/difference.h"

#include <cmath>
#include <limits>

#include "graph/types.h"

namespace edgewise {
namespace {

constexpr double kInfinitelyFar = std::numeric_limits<double>::infinity();

/// Calls `visit(index, distance, expected)` for each value, and for each part of a complex one.
template <typename Visitor>
void for_each_distance(const Tensor& actual, const Tensor& expected, Visitor visit) {
  const bool complex = expected.element() == DataType::Complex64;
  const auto at = [&](const Tensor& tensor, int64_t i) {
    return complex ? tensor.data<float>()[i] : number_at(tensor, i);
  };
  for (int64_t i = 0; i < expected.size() * (complex ? 2 : 1); ++i) {
    const double got = at(actual, i);
    const double want = at(expected, i);
    const bool same = got == want || (std::isnan(got) && std::isnan(want));
    visit(i, same ? 0 : std::isnan(got - want) ? kInfinitelyFar : std::abs(got - want), want);
  }
}

bool comparable(const Tensor& a, const Tensor& b) { return a.element() == b.element() && a.shape() == b.shape(); }

}  // namespace

Difference difference(const Tensor& actual, const Tensor& expected) {
  if (!comparable(actual, expected)) return {.largest = kInfinitelyFar};
  Difference result;
  for_each_distance(actual, expected, [&](int64_t index, double distance, double value) {
    if (distance > result.largest) result = {distance, index, result.magnitude};
    if (!std::isfinite(value)) return;
    result.magnitude = std::max(result.magnitude, std::abs(value - expected.quantization().zero_point()));
  });
  return result;
}

int64_t count_beyond(const Tensor& actual, const Tensor& expected, double distance) {
  if (!comparable(actual, expected)) return std::max<int64_t>(expected.size(), 1);
  int64_t count = 0;
  for_each_distance(actual, expected, [&](int64_t, double apart, double) { count += apart > distance ? 1 : 0; });
  return count;
}

}  // namespace edgewise
