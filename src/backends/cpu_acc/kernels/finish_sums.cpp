// From a layer's sums to its outputs.

#include "backends/cpu_acc/kernels/arithmetic.h"
#include "backends/cpu_acc/kernels/rescale.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

EDGEWISE_INLINE I32 as_integer(I32 sums) { return sums; }
EDGEWISE_INLINE I32 as_integer(F32 sums) { return truncate_to_int(sums); }

/// (x * multiplier) >> 16, for a multiplier of 15 bits, without leaving 32-bit lanes.
EDGEWISE_INLINE I32 multiply_q16(I32 x, I32 multiplier) {
  const U32 factor = bits_as<U32>(multiplier);
  return bits_as<I32>(bits_as<U32>(x >> 16) * factor + ((bits_as<U32>(x & 0xFFFF) * factor) >> 16));
}

/// Stores the vectors that `pack` makes of rounded results with `zero_point` added. Tables with an offset hold it
/// already. The caller makes sure that no result leaves the range of int32.
template <typename From, SumRule Rule, typename Pack>
EDGEWISE_INLINE void round_sums(const Block& block, int64_t table_stride, int32_t zero_point, const Pack& pack) {
  using enum SumRule;
  const I32 zero = splat<I32>(zero_point);
  map_block<From, int32_t>(block, [&](const From* x, const int32_t* tables) EDGEWISE_INLINED {
    const auto table = [&](int index, int i)
                           EDGEWISE_INLINED { return load<I32>(opaque(tables + index * table_stride) + i); };
    const auto reals = [&](int index, int i) EDGEWISE_INLINED { return bits_as<F32>(table(index, i)); };
    const auto sums = [&](int i) EDGEWISE_INLINED { return wrapping_add(as_integer(load_lanes(x + i)), table(1, i)); };
    const auto rounded = [&](int i) EDGEWISE_INLINED {
      if constexpr (Rule == Affine) {
        return round_to_int(to_float(load_lanes(x + i)) * reals(0, i) + reals(1, i));
      } else if constexpr (Rule == NearestEven) {
        return wrapping_add(round_to_int(clamp(to_float(sums(i)) * reals(0, i), -kFar, kFar)), zero);
      } else if constexpr (Rule == Rectified || Rule == Shortened) {
        const I32 product = Rule == Rectified ? multiply_q31(sums(i), table(0, i)) : multiply_q16(sums(i), table(0, i));
        return wrapping_add(wrapping_add(product, table(2, i)) >> table(3, i), zero);
      } else {
        return wrapping_add(rescale(sums(i), table(0, i), table(2, i), table(3, i)), zero);
      }
    };
    if constexpr (Rule == Estimated) {
      const auto estimate = [&](int i) EDGEWISE_INLINED {
        return estimate_rescaled(sums(i), reals(4, i), reals(5, i), reals(6, i));
      };
      return pack_exactly(pack, kByteEstimateError, estimate, rounded);
    } else {
      return pack(rounded);
    }
  });
}

template <typename From, typename To, SumRule Rule>
void sums_to_integers(const Block& block, const ElementParameters& parameters) {
  round_sums<From, Rule>(block, parameters.table_stride, parameters.out.zero_point - Narrower<To>::kOffset,
                         Narrower<To>(parameters.clamp));
}

/// Affine needs no integers on the way.
void affine_to_float_steps(const Block& block, const ElementParameters& parameters) {
  const ElementParameters p = parameters;
  map_block<int32_t, float>(block, [&](const int32_t* x, const float* tables) EDGEWISE_INLINED {
    return round(clamp(to_float(load_lanes(x)) * load<F32>(tables) + load<F32>(tables + p.table_stride), p.clamp.min,
                       p.clamp.max));
  });
}

template <SumRule Rule>
void sums_to_float_steps(const Block& block, const ElementParameters& parameters) {
  round_sums<int32_t, Rule>(block, parameters.table_stride, 0,
                            [bounds = parameters.clamp](auto lanes)
                                EDGEWISE_INLINED { return clamp(to_float(lanes(0)), bounds.min, bounds.max); });
}

template <typename From>
void sums_to_floats(const Block& block, const ElementParameters& parameters) {
  const ElementParameters p = parameters;
  const auto negated_zero = static_cast<uint32_t>(-p.x.zero_point);
  map_block<From, float>(block, [&](const From* x, const float* tables) EDGEWISE_INLINED {
    auto sums = load_lanes(x);
    if constexpr (std::is_same_v<From, int32_t>) {
      sums = wrapping_add(sums, bits_as<I32>(load<U32>(tables + 2 * p.table_stride) * negated_zero));
    }
    const F32 value = to_float(sums) * (load<F32>(tables) * p.x.scale) + load<F32>(tables + p.table_stride);
    return clamp(value, p.clamp.min, p.clamp.max);
  });
}

template <typename From>
void sums_to_int32(const Block& block, const ElementParameters& parameters) {
  map_block<From, int32_t>(
      block, [stride = parameters.table_stride](const From* x, const int32_t* tables)
                 EDGEWISE_INLINED { return wrapping_add(as_integer(load_lanes(x)), load<I32>(tables + stride)); });
}

void add_as_integers(const Block& block, const ElementParameters&) {
  map_block<float>(block, [](const float* x, const float* y) EDGEWISE_INLINED {
    return wrapping_add(as_integer(load<F32>(x)), as_integer(load<F32>(y)));
  });
}

template <typename Choose>
ElementKernel for_rule(SumRule rule, Choose choose) {
  using enum SumRule;
  return find_among < Affine, NearestEven, FixedPoint, kEstimatesRescaling ? Estimated : Rectified,
         Shortened > (rule, choose);
}

template <typename From>
ElementKernel find_finish_from(DataType to, SumRule rule) {
  if (to == DataType::Float32) return sums_to_floats<From>;
  if (to == DataType::Int32) return sums_to_int32<From>;
  return for_narrow_type(to, [&]<typename To>(To) {
    return for_rule(rule, []<SumRule Rule> { return sums_to_integers<From, To, Rule>; });
  });
}

}  // namespace

void add_finish_sums(KernelTable& table) {
  table.estimates_rescaling = kEstimatesRescaling;
  table.add_as_integers = add_as_integers;
  table.finish_sums = [](DataType from, DataType to, SumRule rule) {
    return from == DataType::Float32 ? find_finish_from<float>(to, rule) : find_finish_from<int32_t>(to, rule);
  };
  table.finish_sums_as_steps = [](SumRule rule) {
    return for_rule(
        rule, []<SumRule Rule> { return Rule == SumRule::Affine ? affine_to_float_steps : sums_to_float_steps<Rule>; });
  };
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
