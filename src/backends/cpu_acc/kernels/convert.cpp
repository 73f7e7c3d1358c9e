// Between stored integers, the wider values that kernels multiply, and sums.

#include "backends/cpu_acc/kernels/block.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

/// `choose(T{})` for int8, uint8 and int16, else null.
template <typename Choose>
ElementKernel for_narrow_type(DataType type, Choose choose) {
  if (type == DataType::Int8) return choose(int8_t{});
  if (type == DataType::UInt8) return choose(uint8_t{});
  return type == DataType::Int16 ? choose(int16_t{}) : nullptr;
}

template <typename T>
void widen_to_float(const Block& block, const ElementParameters& parameters) {
  const I32 negated_zero = splat<I32>(-parameters.x.zero_point);
  const float scale = parameters.x.scale;
  if (scale == 1) {
    map_block<T>(block, [&](const T* x, const T*)
                            EDGEWISE_INLINED { return to_float(wrapping_add(load_lanes(x), negated_zero)); });
  } else {
    map_block<T>(block, [&](const T* x, const T*)
                            EDGEWISE_INLINED { return to_float(wrapping_add(load_lanes(x), negated_zero)) * scale; });
  }
}

template <typename T>
void widen_to_int16(const Block& block, const ElementParameters& parameters) {
  const U16 zero = splat<U16>(static_cast<uint16_t>(parameters.x.zero_point));
  map_block<T>(block, [&](const T* x, const T*) EDGEWISE_INLINED {
    if constexpr (sizeof(T) == 1) {
      return bits_as<U16>(load_widened<I16>(x)) - zero;
    } else {
      return load<U16>(x) - zero;
    }
  });
}

void bools_to_floats(const Block& block, const ElementParameters&) {
  map_block<uint8_t>(block, [](const uint8_t* x, const uint8_t*)
                                EDGEWISE_INLINED { return load_lanes(x) != 0 ? splat<F32>(1) : F32{}; });
}

template <uint8_t Flip>
void copy_bytes(const Block& block, const ElementParameters&) {
  map_block<uint8_t>(block, [](const uint8_t* x, const uint8_t*) EDGEWISE_INLINED { return load<U8>(x) ^ Flip; });
}

void copy_floats(const Block& block, const ElementParameters&) {
  map_block<float>(block, [](const float* x, const float*) EDGEWISE_INLINED { return load<F32>(x); });
}

#if defined(__aarch64__)
void floats_to_halves(const Block& block, const ElementParameters&) {
  map_block<float>(block, [](const float* x, const float*) EDGEWISE_INLINED {
    return bits_as<U16>(vcvt_high_f16_f32(vcvt_f16_f32(load<F32>(x)), load<F32>(x + kLanes)));
  });
}
#endif

ElementKernel find_widen(DataType from, DataType to) {
#if defined(__aarch64__)
  if (from == DataType::Float32 && to == DataType::Float16) return floats_to_halves;
#endif
  if (to == DataType::Int16) return for_narrow_type(from, []<typename T>(T) { return widen_to_int16<T>; });
  if (is_8_bit(from) && is_8_bit(to)) return from == to ? copy_bytes<0> : copy_bytes<0x80>;
  if (to != DataType::Float32) return nullptr;
  if (from == DataType::Float32) return copy_floats;
  if (from == DataType::Bool) return bools_to_floats;
  if (from == DataType::Int32) return widen_to_float<int32_t>;
  return for_narrow_type(from, []<typename T>(T) { return widen_to_float<T>; });
}

/// Far outside any stored range, and well inside int32's.
constexpr float kFar = 1e6F;

template <typename T, bool TiesToEven>
void quantize(const Block& block, const ElementParameters& parameters) {
  const Narrower<T> narrower(parameters.clamp);
  const float scale = parameters.out.scale;
  const int32_t zero = parameters.out.zero_point - Narrower<T>::kOffset;
  map_block<float>(block, [&](const float* x, const float*) EDGEWISE_INLINED {
    return narrower([&](int i) EDGEWISE_INLINED {
      const F32 value = load<F32>(x + i);
      const F32 steps = clamp(value == value ? value / scale : F32{}, -kFar, kFar);
      // The float just under a half: with a half itself, the sum of the two largest fractions would round up.
      const F32 nudge = with_sign_of(steps, splat<F32>(0x1.fffffep-2F));
      return wrapping_add(TiesToEven ? round_to_int(steps) : truncate_to_int(steps + nudge), splat<I32>(zero));
    });
  });
}

ElementKernel find_quantize(DataType to, bool ties_to_even) {
  return for_narrow_type(to, [&]<typename T>(T) { return ties_to_even ? quantize<T, true> : quantize<T, false>; });
}

EDGEWISE_INLINE I32 as_integer(I32 sums) { return sums; }
EDGEWISE_INLINE I32 as_integer(F32 sums) { return truncate_to_int(sums); }

/// (x * multiplier) >> 16, for a multiplier of 15 bits, without leaving 32-bit lanes.
EDGEWISE_INLINE I32 multiply_q16(I32 x, I32 multiplier) {
  const U32 factor = bits_as<U32>(multiplier);
  return bits_as<I32>(bits_as<U32>(x >> 16) * factor + ((bits_as<U32>(x & 0xFFFF) * factor) >> 16));
}

/// For Affine, the tables hold the zero point, and the caller makes sure that no result leaves the range of int32.
template <typename From, typename To, SumRule Rule>
void sums_to_integers(const Block& block, const ElementParameters& parameters) {
  const Narrower<To> narrower(parameters.clamp);
  const I32 zero = splat<I32>(parameters.out.zero_point - Narrower<To>::kOffset);
  const int64_t stride = parameters.table_stride;
  map_block<From, int32_t>(block, [&](const From* x, const int32_t* tables) EDGEWISE_INLINED {
    return narrower([&](int i) EDGEWISE_INLINED {
      const auto table = [&](int index) EDGEWISE_INLINED { return load<I32>(tables + index * stride + i); };
      if constexpr (Rule == SumRule::Affine) {
        return round_to_int(to_float(load_lanes(x + i)) * bits_as<F32>(table(0)) + bits_as<F32>(table(1)));
      } else {
        const I32 sums = wrapping_add(as_integer(load_lanes(x + i)), table(1));
        if constexpr (Rule == SumRule::FixedPoint)
          return wrapping_add(rescale(sums, table(0), table(2), table(3)), zero);
        if constexpr (Rule == SumRule::Rectified)
          return wrapping_add(wrapping_add(multiply_q31(sums, table(0)), table(2)) >> table(3), zero);
        if constexpr (Rule == SumRule::Shortened)
          return wrapping_add(wrapping_add(multiply_q16(sums, table(0)), table(2)) >> table(3), zero);
        return wrapping_add(round_to_int(clamp(to_float(sums) * bits_as<F32>(table(0)), -kFar, kFar)), zero);
      }
    });
  });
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

void sums_to_float_steps(const Block& block, const ElementParameters& parameters) {
  const ElementParameters p = parameters;
  map_block<int32_t, float>(block, [&](const int32_t* x, const float* tables) EDGEWISE_INLINED {
    return round(clamp(to_float(load_lanes(x)) * load<F32>(tables) + load<F32>(tables + p.table_stride), p.clamp.min,
                       p.clamp.max));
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

template <typename From>
ElementKernel find_finish_from(DataType to, SumRule rule) {
  if (to == DataType::Float32) return sums_to_floats<From>;
  if (to == DataType::Int32) return sums_to_int32<From>;
  return for_narrow_type(to, [&]<typename To>(To) {
    if (rule == SumRule::Affine) return sums_to_integers<From, To, SumRule::Affine>;
    if (rule == SumRule::Rectified) return sums_to_integers<From, To, SumRule::Rectified>;
    if (rule == SumRule::Shortened) return sums_to_integers<From, To, SumRule::Shortened>;
    return rule == SumRule::FixedPoint ? sums_to_integers<From, To, SumRule::FixedPoint>
                                       : sums_to_integers<From, To, SumRule::NearestEven>;
  });
}

}  // namespace

void add_conversions(KernelTable& table) {
  table.widen = find_widen;
  table.quantize = find_quantize;
  table.finish_sums_as_steps = sums_to_float_steps;
  table.add_as_integers = add_as_integers;
  table.finish_sums = [](DataType from, DataType to, SumRule rule) {
    return from == DataType::Float32 ? find_finish_from<float>(to, rule) : find_finish_from<int32_t>(to, rule);
  };
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
