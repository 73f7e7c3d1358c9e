// Arithmetic on indices, and comparisons: what coordinate grids, masks and one-hot codes are made with.

#include "backends/cpu_acc/kernels/arithmetic.h"
#include "backends/cpu_acc/kernels/block.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

template <BinaryKind Kind, typename V>
EDGEWISE_INLINE I32 apply(V a, V b) {
  if constexpr (Kind == BinaryKind::Equal) return a == b;
  if constexpr (Kind == BinaryKind::NotEqual) return a != b;
  if constexpr (Kind == BinaryKind::Less) return a < b;
  if constexpr (Kind == BinaryKind::LessEqual) return a <= b;
  if constexpr (Kind == BinaryKind::Greater) return a > b;
  if constexpr (Kind == BinaryKind::GreaterEqual) return a >= b;
  if constexpr (Kind == BinaryKind::Add) return bits_as<I32>(bits_as<U32>(a) + bits_as<U32>(b));
  if constexpr (Kind == BinaryKind::Sub) return bits_as<I32>(bits_as<U32>(a) - bits_as<U32>(b));
  if constexpr (Kind == BinaryKind::Mul) return bits_as<I32>(bits_as<U32>(a) * bits_as<U32>(b));
  if constexpr (Kind == BinaryKind::Min) return at_most(a, b);
  if constexpr (Kind == BinaryKind::Max) return at_least(a, b);
}

template <BinaryKind Kind, typename T, bool YPerRow, bool Swapped>
void binary(const Block& block, const ElementParameters&) {
  map_block<T, T, YPerRow>(block, [](const T* x, const T* y) EDGEWISE_INLINED {
    const auto lanes = [&](int i) EDGEWISE_INLINED {
      auto a = load_lanes(x + i);
      const auto b = YPerRow ? splat<decltype(a)>(*y) : load_lanes(y + i);
      return Swapped ? apply<Kind>(b, a) : apply<Kind>(a, b);
    };
    if constexpr (is_comparison(Kind)) {
      return narrow(lanes(0), lanes(kLanes), lanes(2 * kLanes), lanes(3 * kLanes)) & 1;
    } else {
      return lanes(0);
    }
  });
}

/// The comparison that says the same with its operands exchanged.
BinaryKind mirrored(BinaryKind kind) {
  using enum BinaryKind;
  if (kind == Less || kind == Greater) return kind == Less ? Greater : Less;
  if (kind == LessEqual || kind == GreaterEqual) return kind == LessEqual ? GreaterEqual : LessEqual;
  return kind;
}

ElementKernel find_binary(BinaryKind kind, DataType element, bool y_per_row, bool swapped) {
  using enum BinaryKind;
  if (element != DataType::Int32 && !(element == DataType::Float32 && is_comparison(kind))) return nullptr;
  if (kind == Sub && swapped) return y_per_row ? binary<Sub, int32_t, true, true> : binary<Sub, int32_t, false, true>;
  return find_among<Add, Sub, Mul, Min, Max, Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual>(
      swapped ? mirrored(kind) : kind, [&]<BinaryKind Kind> {
        if constexpr (is_comparison(Kind)) {
          if (element == DataType::Float32)
            return y_per_row ? binary<Kind, float, true, false> : binary<Kind, float, false, false>;
        }
        return y_per_row ? binary<Kind, int32_t, true, false> : binary<Kind, int32_t, false, false>;
      });
}

}  // namespace

void add_index_elementwise(KernelTable& table) { table.index_binary = find_binary; }

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
