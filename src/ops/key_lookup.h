#pragma once

#include <cmath>
#include <type_traits>

#include "graph/op.h"

namespace edgewise {

/// (values, keys) of one type: where each value stands among the ascending keys, as int64. A value that is no key gives
/// the number of keys. NaN may be the last key, and then matches NaN.
struct KeyLookup {
  bool must_find = false;  ///< A value that is no key fails the run.

  static constexpr std::string_view kName = "KeyLookup";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const KeyLookup&) const = default;
};

/// The order of the keys.
template <typename T>
bool key_precedes(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) return a < b || (std::isnan(b) && !std::isnan(a));
  return a < b;
}

}  // namespace edgewise
