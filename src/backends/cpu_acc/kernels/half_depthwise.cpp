// Depthwise convolution in float16. Each 32-bit lane holds two channels.

#include "backends/cpu_acc/kernels/depthwise_tile.h"

#if defined(EDGEWISE_HAS_HALF_PRODUCTS)
namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

struct HalfProducts {
  using Vector = F32;

  EDGEWISE_INLINE static F32 start(const DepthwiseCall& call, int64_t pair) {
    return load<F32>(call.finish.bias + pair);
  }
  EDGEWISE_INLINE static void add(F32& sum, F32 input, F32 weight) { sum = add_half_products(sum, input, weight); }
  EDGEWISE_INLINE static F32 finish(F32 sum, const SumFinish& finish) {
    return clamp_halves(sum, finish.clamp.min, finish.clamp.max);
  }
};

}  // namespace

void add_half_depthwise(KernelTable& table) { table.half_depthwise = depthwise<HalfProducts>; }

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
#endif
