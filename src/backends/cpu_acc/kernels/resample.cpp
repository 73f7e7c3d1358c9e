#include "backends/cpu_acc/simd/simd.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

/// `Taps` is 0 for any number.
template <int Taps>
void resample_with(const ResampleCall call) {
  const int64_t taps = Taps > 0 ? Taps : call.taps;
  const float* const end = call.out + call.count * call.channels;
  for (int64_t pixel = 0; pixel < call.count; ++pixel) {
    const int32_t* sources = call.sources + pixel * taps;
    const float* weights = call.weights + pixel * taps;
    for (int64_t channel = 0; channel < call.channels; channel += kLanes) {
      F32 sum = load<F32>(call.pixels + sources[0] * call.channels + channel) * weights[0];
      for (int64_t tap = 1; tap < taps; ++tap) {
        sum += load<F32>(call.pixels + sources[tap] * call.channels + channel) * weights[tap];
      }
      float* out = call.out + pixel * call.channels + channel;
      store_up_to(out, sum, end - out);  // What spills into the next pixel is overwritten in its turn.
    }
  }
}

}  // namespace

void add_resample(KernelTable& table) {
  table.resample = [](const ResampleCall& call) {
    if (call.taps == 2) {
      resample_with<2>(call);
    } else {
      resample_with<0>(call);
    }
  };
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
