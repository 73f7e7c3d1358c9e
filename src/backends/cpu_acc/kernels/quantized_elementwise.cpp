#include "backends/cpu_acc/kernels/arithmetic.h"
#include "backends/cpu_acc/kernels/rescale.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

#if defined(EDGEWISE_MULTIPLIES_SUMS)
/// For zero points that are stored values, and a factor from 0 to under 1.
template <typename T>
void multiply_in_integers(const Block& block, const ElementParameters& p, float factor) {
  const Narrower<T> narrower(p.clamp);
  const auto zero_of = [](int32_t zero_point) { return splat<I16>(static_cast<int16_t>(zero_point)); };
  const I16 x_zero = zero_of(p.x.zero_point), y_zero = zero_of(p.y.zero_point);
  const I16 zero = zero_of(p.out.zero_point - Narrower<T>::kOffset);
  const I32 multiplier = splat<I32>(static_cast<int32_t>(factor * 0x1p31F));
  map_block<T>(block, [&](const T* x, const T* y) EDGEWISE_INLINED {
    const auto lanes = [&](int i) EDGEWISE_INLINED {
      const int first = i / kLanesOf<I16> * kLanesOf<I16>;
      const I16 a = load_widened<I16>(x + first) - x_zero;
      const I16 b = load_widened<I16>(y + first) - y_zero;
      return multiply_q31(multiply_halves(a, b, i != first), multiplier);
    };
    return narrower(lanes, zero);
  });
}
#endif

/// The caller makes sure that no result leaves the range of int32.
template <BinaryKind Kind, typename T>
void through_floats(const Block& block, const ElementParameters& parameters) {
  const ElementParameters p = parameters;
#if defined(EDGEWISE_MULTIPLIES_SUMS)
  const auto is_stored = [](int32_t zero_point) { return zero_point == static_cast<T>(zero_point); };
  if (const float factor = p.x.scale * p.y.scale / p.out.scale;
      Kind == BinaryKind::Mul && factor >= 0 && factor < 1 && is_stored(p.x.zero_point) && is_stored(p.y.zero_point) &&
      is_stored(p.out.zero_point)) {
    return multiply_in_integers<T>(block, p, factor);
  }
#endif
  const Narrower<T> narrower(p.clamp);
  const auto zero = static_cast<float>(p.out.zero_point - Narrower<T>::kOffset);
  const float inverse = 1 / p.out.scale;
  // A sum is linear in the stored values, so all the scales and zero points fold into three numbers.
  const float x_factor = p.x.scale * inverse;
  const float y_factor = (Kind == BinaryKind::Sub ? -p.y.scale : p.y.scale) * inverse;
  const float offset = zero - x_factor * p.x.zero_point - y_factor * p.y.zero_point;
  map_block<T>(block, [&](const T* x, const T* y) EDGEWISE_INLINED {
    return narrower([&](int i) EDGEWISE_INLINED {
      const I32 a = load_lanes(x + i);
      const I32 b = load_lanes(y + i);
      if constexpr (Kind == BinaryKind::Add || Kind == BinaryKind::Sub) {
        return round_to_int(to_float(a) * x_factor + (to_float(b) * y_factor + offset));
      } else if constexpr (Kind == BinaryKind::Mul) {
        return round_to_int(to_float((a - p.x.zero_point) * (b - p.y.zero_point)) * (x_factor * p.y.scale) + zero);
      } else {
        const F32 real =
            arithmetic<Kind>(to_float(a - p.x.zero_point) * p.x.scale, to_float(b - p.y.zero_point) * p.y.scale);
        return round_to_int(real * inverse + zero);
      }
    });
  });
}

/// Rounds wherever CpuRef does. The caller makes sure that no result leaves the range of int32.
template <BinaryKind Kind, typename T>
void on_real_values(const Block& block, const ElementParameters& parameters) {
  const ElementParameters p = parameters;
  const Narrower<T> narrower(p.clamp);
  // Adding a zero that the compiler cannot see keeps it from fusing this product into the sum that follows.
  const auto real = [zero = p.alpha](I32 stored, const auto& operand)
                        EDGEWISE_INLINED { return to_float(stored - operand.zero_point) * operand.scale + zero; };
  map_block<T>(block, [&](const T* x, const T* y) EDGEWISE_INLINED {
    return narrower([&](int i) EDGEWISE_INLINED {
      const F32 result = arithmetic<Kind>(real(load_lanes(x + i), p.x), real(load_lanes(y + i), p.y));
      return wrapping_add(round_to_int(result / p.out.scale), splat<I32>(p.out.zero_point - Narrower<T>::kOffset));
    });
  });
}

EDGEWISE_INLINE I32 rescale_by(I32 x, FixedFactor factor) {
  return rescale(x, splat<I32>(factor.multiplier), splat<I32>(factor.left_shift), splat<I32>(factor.right_shift));
}

template <BinaryKind Kind, typename T>
void in_fixed_point(const Block& block, const ElementParameters& parameters) {
  const ElementParameters p = parameters;
  const Narrower<T> narrower(p.clamp);
  const int32_t zero = p.out.zero_point - Narrower<T>::kOffset;
  const FixedFactor& last = p.out.factor;
  const float x_factor = p.x.factor.real * last.real;
  const float y_factor = (Kind == BinaryKind::Sub ? -p.y.factor.real : p.y.factor.real) * last.real;
  // A sum's estimate leaves out the rounding of each operand, and the nudge. Its terms can be large, and cancel.
  const float error =
      kByteEstimateError +
      (Kind == BinaryKind::Mul ? 0 : 2 * last.real + last.nudge + 0x1p-13F * (x_factor + __builtin_fabsf(y_factor)));
  map_block<T>(block, [&](const T* x, const T* y) EDGEWISE_INLINED {
    const auto a = [&](int i) EDGEWISE_INLINED { return load_lanes(x + i) - p.x.zero_point; };
    const auto b = [&](int i) EDGEWISE_INLINED { return load_lanes(y + i) - p.y.zero_point; };
    const auto estimate = [&](int i) EDGEWISE_INLINED {
      if constexpr (Kind == BinaryKind::Mul) {
        return estimate_rescaled(a(i) * b(i), splat<F32>(last.real), splat<F32>(static_cast<float>(zero) + last.nudge),
                                 splat<F32>(2 * last.nudge));
      } else {
        return to_float(a(i)) * x_factor + (to_float(b(i)) * y_factor + static_cast<float>(zero));
      }
    };
    return pack_exactly(narrower, error, estimate, [&](int i) EDGEWISE_INLINED {
      const I32 left = Kind == BinaryKind::Mul ? a(i) : rescale_by(a(i), p.x.factor);
      const I32 right = Kind == BinaryKind::Mul ? b(i) : rescale_by(b(i), p.y.factor);
      const I32 combined =
          Kind == BinaryKind::Mul ? left * right : (Kind == BinaryKind::Add ? left + right : left - right);
      return wrapping_add(rescale_by(combined, last), splat<I32>(zero));
    });
  });
}

ElementKernel find_through_floats(BinaryKind kind, DataType element) {
  using enum BinaryKind;
  return find_among<Add, Sub, Mul, Min, Max, SquaredDifference, PRelu>(kind, [&]<BinaryKind Kind> {
    return element == DataType::Int8 ? through_floats<Kind, int8_t> : through_floats<Kind, uint8_t>;
  });
}

ElementKernel find_in_fixed_point(BinaryKind kind, DataType element) {
  return find_among<BinaryKind::Add, BinaryKind::Sub, BinaryKind::Mul>(kind, [&]<BinaryKind Kind> {
    return element == DataType::Int8 ? in_fixed_point<Kind, int8_t> : in_fixed_point<Kind, uint8_t>;
  });
}

ElementKernel find_on_real_values(BinaryKind kind, DataType element) {
  return find_among<BinaryKind::Add, BinaryKind::Sub, BinaryKind::Mul>(kind, [&]<BinaryKind Kind> {
    return element == DataType::Int8 ? on_real_values<Kind, int8_t> : on_real_values<Kind, uint8_t>;
  });
}

template <typename V>
void byte_maximum(const Block& block, const ElementParameters& parameters) {
  using T = LaneOf<V>;
  const V min = splat<V>(static_cast<T>(parameters.clamp.min));
  const V max = splat<V>(static_cast<T>(parameters.clamp.max));
  map_block<T>(block, [&](const T* x, const T* y)
                          EDGEWISE_INLINED { return at_most(at_least(at_least(load<V>(x), load<V>(y)), min), max); });
}

void lookup(const Block& block, const ElementParameters&) {
  const ByteLookup table(static_cast<const uint8_t*>(block.y.data));
  map_block<uint8_t, uint8_t, true>(
      block, [&](const uint8_t* x, const uint8_t*) EDGEWISE_INLINED { return table(load<U8>(x)); });
}

}  // namespace

void add_quantized_elementwise(KernelTable& table) {
  table.quantized_binary = find_through_floats;
  table.fixed_point_binary = find_in_fixed_point;
  table.nearest_even_binary = find_on_real_values;
  table.byte_maximum = [](DataType element) { return element == DataType::Int8 ? byte_maximum<I8> : byte_maximum<U8>; };
  table.lookup = lookup;
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
