// The binary operators on floats, which the float and the 8-bit kernels share.
#pragma once

#include "backends/cpu_acc/simd/math.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {

template <BinaryKind Kind>
EDGEWISE_INLINE F32 arithmetic(F32 a, F32 b) {
  if constexpr (Kind == BinaryKind::Add) return a + b;
  if constexpr (Kind == BinaryKind::Sub) return a - b;
  if constexpr (Kind == BinaryKind::Mul) return a * b;
  if constexpr (Kind == BinaryKind::Div) return a / b;
  if constexpr (Kind == BinaryKind::Min) return minimum(a, b);
  if constexpr (Kind == BinaryKind::Max) return maximum(a, b);
  if constexpr (Kind == BinaryKind::SquaredDifference) return (a - b) * (a - b);
  if constexpr (Kind == BinaryKind::PRelu) return a < 0 ? a * b : a;
}

/// `choose.template operator()<kind>()` if `kind` is one of `Kinds`, else null.
template <auto... Kinds, typename Kind, typename Choose>
ElementKernel find_among(Kind kind, Choose choose) {
  ElementKernel found = nullptr;
  ((kind == Kinds ? void(found = choose.template operator()<Kinds>()) : void()), ...);
  return found;
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
