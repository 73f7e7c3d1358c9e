#include "ops/quantized_mean.h"

#include <bit>

namespace edgewise {

QuantizedMean QuantizedMean::of(ReduceKind kind, const TensorType& input, const TensorType& output) {
  const int64_t count = input.size() / std::max<int64_t>(output.size(), 1);
  Rescale rescale = Rescale::of(double{input.quantization.scale()} / output.quantization.scale());
  if (kind == ReduceKind::Mean && count > 0) {
    // The multiplier is divided, and truncated, after as large a shift as keeps it within 32 bits.
    const int shift = std::min(63 - std::countl_zero(static_cast<uint64_t>(count)), 31 + rescale.shift);
    rescale = {rescale.factor / static_cast<float>(count),
               static_cast<int32_t>((int64_t{rescale.multiplier} << shift) / count), rescale.shift - shift};
  }
  return {count * input.quantization.zero_point(), rescale, Quantizer::of(output)};
}

}  // namespace edgewise
