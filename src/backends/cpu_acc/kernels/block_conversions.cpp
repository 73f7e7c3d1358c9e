// Preparing the operands of a product with weights in blocks.

#include "backends/cpu_acc/kernels/reduction.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

constexpr int kUnit = sizeof(RoundedInputs::steps);

/// Within each eight bytes, the even ones first.
template <typename V, int... I>
EDGEWISE_INLINE V evens_first(V bytes, std::integer_sequence<int, I...>) {
  return __builtin_shufflevector(bytes, bytes, (I / 8 * 8 + I % 4 * 2 + I % 8 / 4)...);
}

EDGEWISE_INLINE void round_unit(const float* x, RoundedInputs& out) {
  constexpr int kVectors = kUnit / kLanes;
  const float largest =
      Reduction<ReduceKind::Max, F32>::along(kUnit, [&](int64_t i) EDGEWISE_INLINED { return abs(load<F32>(x + i)); });
  const float step = largest / 127;
  const bool is_usual = step >= 0x1p-126F && step < kInfinity;
  const float inverse = is_usual ? 127 / largest : 0;
  I32 steps[kVectors < 4 ? 4 : kVectors] = {};
  const int32_t sum = Reduction<ReduceKind::Sum, I32>::along(kUnit, [&](int64_t i) EDGEWISE_INLINED {
    return steps[i / kLanes] = is_usual ? round_to_int(load<F32>(x + i) * inverse) : I32{};
  });
  for (int v = 0; v < kVectors; v += 4) {
    const I8 bytes = evens_first(narrow(steps[v], steps[v + 1], steps[v + 2], steps[v + 3]),
                                 std::make_integer_sequence<int, kVectorBytes>());
    std::memcpy(out.steps + v * kLanes, &bytes, kVectorBytes < kUnit ? kVectorBytes : kUnit);
  }
  out.scale = step < kInfinity ? step : __builtin_nanf("");
  out.offset = -8 * sum;
}

void round_inputs(const float* x, int64_t count, RoundedInputs* out, int64_t units, int64_t stride) {
  for (int64_t unit = 0; unit < units; ++unit) {
    const int64_t left = count - unit * kUnit;
    float padded[kUnit];
    if (left < kUnit) {
      for (int i = 0; i < kUnit; ++i) padded[i] = i < left ? x[unit * kUnit + i] : 0;
    }
    round_unit(left < kUnit ? padded : x + unit * kUnit, out[unit * stride]);
  }
}

template <int Bits>
void expand(const BlockWeights& weights, int64_t depth, float* out, int64_t stride) {
  constexpr int kCodesPerWord = 32 / Bits;
  const std::byte* b = weights.data;
  for (int64_t first = 0; first < depth; first += weights.block) {
    const F32 scales = load<F32>(advance(b, int64_t{kVectorBytes}));
    const F32 zero_points =
        weights.has_zero_points ? load<F32>(advance(b, int64_t{kVectorBytes})) : splat<F32>(weights.zero_point);
    for (int64_t k = first; k < first + weights.block && k < depth; k += kCodesPerWord) {
      const U32 codes = load<U32>(advance(b, int64_t{kVectorBytes}));
      unroll<kCodesPerWord>([&](int i) EDGEWISE_INLINED {
        const F32 code = to_float(bits_as<I32>(codes >> (i * Bits) & ((1U << Bits) - 1)));
        if (k + i < depth) store(advance(out, stride), (code - zero_points) * scales);
      });
    }
  }
}

void expand_blocks(const BlockWeights& weights, int64_t depth, float* out, int64_t stride) {
  (weights.bits == 2 ? expand<2> : weights.bits == 4 ? expand<4> : expand<8>)(weights, depth, out, stride);
}

}  // namespace

void add_block_conversions(KernelTable& table) {
  table.round_inputs = round_inputs;
  table.expand_blocks = expand_blocks;
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
