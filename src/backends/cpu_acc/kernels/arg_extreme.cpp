// The place of the largest or smallest value. Values and places are both held as floats. The first NaN beats all.

#include "backends/cpu_acc/kernels/reduction.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

/// Finds the extreme value, and then the extreme place among those that hold it.
template <typename T>
int32_t place_in_row(const T* x, int64_t count, float sign, bool last_of_equals) {
  using Largest = Reduction<ReduceKind::Max, F32>;
  const auto value = [&](int64_t i) EDGEWISE_INLINED { return to_float(load_lanes(x + i)) * sign; };
  const float best = Largest::along(count, value);
  const float direction = last_of_equals && !__builtin_isnan(best) ? 1 : -1;
  const float place = Largest::along(count, [&](int64_t i) EDGEWISE_INLINED {
    const F32 places = to_float(lane_numbers() + static_cast<int32_t>(i));
    return value(i) < best || (value(i) == value(i) && splat<F32>(best) != best) ? Largest::neutral()
                                                                                 : places * direction;
  });
  return static_cast<int32_t>(place * direction);
}

template <typename T>
void arg_extreme(const ArgExtremeCall& call) {
  const float sign = call.largest ? 1 : -1;
  const auto* x = static_cast<const T*>(call.x);
  if (call.columns == 1) {
    *call.places = place_in_row(x, call.rows, sign, call.last_of_equals);
    return;
  }
  const I32 takes_equals = splat<I32>(call.last_of_equals ? -1 : 0);
  for (int64_t column = 0; column < call.columns; column += kLanes) {
    F32 best = splat<F32>(-kInfinity);
    I32 places{};
    for (int32_t row = 0; row < call.rows; ++row) {
      const F32 value = to_float(load_lanes(x + row * call.columns + column)) * sign;
      const I32 wins = (best == best) & ~(takes_equals != 0 ? value < best : value <= best);
      places = wins != 0 ? splat<I32>(row) : places;
      best = maximum(best, value);
    }
    store_up_to(call.places + column, places, call.columns - column);
  }
}

}  // namespace

void add_arg_extreme(KernelTable& table) {
  table.arg_extreme = [](DataType element) -> ArgExtremeKernel {
    if (element == DataType::Int8) return arg_extreme<int8_t>;
    if (element == DataType::UInt8) return arg_extreme<uint8_t>;
    return element == DataType::Float32 ? arg_extreme<float> : nullptr;
  };
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
