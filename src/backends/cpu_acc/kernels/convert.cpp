// Between stored integers and the wider values that kernels multiply.

#include "backends/cpu_acc/kernels/block.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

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

#if defined(EDGEWISE_LOADS_HALVES)
void halves_to_floats(const Block& block, const ElementParameters&) {
  map_block<uint16_t>(block, [](const uint16_t* x, const uint16_t*)
                                 EDGEWISE_INLINED { return load_halves(reinterpret_cast<const std::byte*>(x)); });
}
#endif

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
#if defined(EDGEWISE_LOADS_HALVES)
  if (from == DataType::Float16 && to == DataType::Float32) return halves_to_floats;
#endif
  if (to == DataType::Int16) return for_narrow_type(from, []<typename T>(T) { return widen_to_int16<T>; });
  if (is_8_bit(from) && is_8_bit(to)) return from == to ? copy_bytes<0> : copy_bytes<0x80>;
  if (to != DataType::Float32) return nullptr;
  if (from == DataType::Float32) return copy_floats;
  if (from == DataType::Bool) return bools_to_floats;
  if (from == DataType::Int32) return widen_to_float<int32_t>;
  return for_narrow_type(from, []<typename T>(T) { return widen_to_float<T>; });
}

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

}  // namespace

void add_conversions(KernelTable& table) {
  table.widen = find_widen;
  table.quantize = find_quantize;
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
