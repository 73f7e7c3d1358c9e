// Depthwise convolution in floats. Integer layers can use it too, where their sums are exact in a float.

#include "backends/cpu_acc/kernels/depthwise_tile.h"
#include "backends/cpu_acc/simd/math.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

struct FloatProducts {
  using Vector = F32;

  EDGEWISE_INLINE static F32 start(const DepthwiseCall& call, int64_t channel) {
    return call.finish.bias != nullptr ? load<F32>(call.finish.bias + channel) : F32{};
  }
  EDGEWISE_INLINE static void add(F32& sum, F32 input, F32 weight) { sum += input * weight; }
  EDGEWISE_INLINE static F32 finish(F32 sum, const SumFinish& finish) {
    return clamp(sum, finish.clamp.min, finish.clamp.max);
  }
};

}  // namespace

void add_depthwise(KernelTable& table) { table.depthwise = depthwise<FloatProducts>; }

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
