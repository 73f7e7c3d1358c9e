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

/// The two tables of the rule Affine or Multiplied, for `Vectors` vectors of columns.
template <SumRule Rule, int Vectors>
class Scaling {
 public:
  EDGEWISE_INLINE Scaling(const int32_t* tables, int64_t stride) {
    unroll<Vectors>([&](int v) EDGEWISE_INLINED {
      factors_[v] = load<I32>(tables + v * kLanes);
      offsets_[v] = load<I32>(tables + stride + v * kLanes);
    });
  }

  /// For the vector that starts at column `i`. Affine's offset holds the zero point, and Multiplied leaves it out.
  template <typename From>
  EDGEWISE_INLINE F32 unrounded(const From* x, int i) const {
    return to_float(load_lanes(x + i)) * bits_as<F32>(factors_[i / kLanes]) + bits_as<F32>(offsets_[i / kLanes]);
  }
  template <typename From>
  EDGEWISE_INLINE I32 rounded(const From* x, int i) const {
    if constexpr (Rule == SumRule::Affine) return round_to_int(unrounded(x, i));
    return multiply_q31(wrapping_add(as_integer(load_lanes(x + i)), offsets_[i / kLanes]), factors_[i / kLanes]);
  }

 private:
  I32 factors_[Vectors];
  I32 offsets_[Vectors];
};

template <typename From, typename To, SumRule Rule>
void scale_to_integers(const Block& block, const ElementParameters& parameters) {
  const Narrower<To> narrower(parameters.clamp);
  const I16 zero = splat<I16>(static_cast<int16_t>(parameters.out.zero_point - Narrower<To>::kOffset));
  const int64_t stride = parameters.table_stride;
  map_columns<From, int32_t>(block, [&](const int32_t* tables) EDGEWISE_INLINED {
    return [&, scaling = Scaling<Rule, 4 / sizeof(To)>(tables, stride)](const From* x) EDGEWISE_INLINED {
      const auto lanes = [&](int i) EDGEWISE_INLINED { return scaling.rounded(x, i); };
      if constexpr (Rule == SumRule::Multiplied) {
        return narrower(lanes, zero);
      } else {
        return narrower(lanes);
      }
    };
  });
}

/// Affine needs no integers on the way.
void scale_to_float_steps(const Block& block, const ElementParameters& parameters) {
  const ElementParameters p = parameters;
  map_columns<int32_t, int32_t>(block, [&](const int32_t* tables) EDGEWISE_INLINED {
    return [&, scaling = Scaling<SumRule::Affine, 1>(tables, p.table_stride)](const int32_t* x)
               EDGEWISE_INLINED { return round(clamp(scaling.unrounded(x, 0), p.clamp.min, p.clamp.max)); };
  });
}

/// By an exact rule: stores the vectors that `pack` makes of rounded results with `zero_point` added. Tables with an
/// offset hold it already. The caller makes sure that no result leaves the range of int32.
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
      if constexpr (Rule == NearestEven) {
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
ElementKernel for_exact_rule(SumRule rule, Choose choose) {
  using enum SumRule;
  constexpr SumRule kQuickest = kEstimatesRescaling ? Estimated : Rectified;
  return find_among<NearestEven, FixedPoint, kQuickest, Shortened>(rule, choose);
}

template <typename From>
ElementKernel find_finish_from(DataType to, SumRule rule) {
  if (to == DataType::Float32) return sums_to_floats<From>;
  if (to == DataType::Int32) return sums_to_int32<From>;
  return for_narrow_type(to, [&]<typename To>(To) -> ElementKernel {
    if (rule == SumRule::Affine) return scale_to_integers<From, To, SumRule::Affine>;
    if constexpr (kMultipliesSums && std::is_same_v<From, int32_t>) {
      if (rule == SumRule::Multiplied) return scale_to_integers<From, To, SumRule::Multiplied>;
    }
    return for_exact_rule(rule, []<SumRule Rule> { return sums_to_integers<From, To, Rule>; });
  });
}

}  // namespace

void add_finish_sums(KernelTable& table) {
  table.estimates_rescaling = kEstimatesRescaling;
  table.multiplies_sums = kMultipliesSums;
  table.add_as_integers = add_as_integers;
  table.finish_sums = [](DataType from, DataType to, SumRule rule) {
    return from == DataType::Float32 ? find_finish_from<float>(to, rule) : find_finish_from<int32_t>(to, rule);
  };
  table.finish_sums_as_steps = [](SumRule rule) {
    return rule == SumRule::Affine ? scale_to_float_steps
                                   : for_exact_rule(rule, []<SumRule Rule> { return sums_to_float_steps<Rule>; });
  };
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
