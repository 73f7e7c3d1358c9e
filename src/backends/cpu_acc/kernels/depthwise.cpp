// Depthwise convolution. A tile is a few pixels of one vector of channels: each input is loaded once per row of the
// window, and slides past that row's weights. 8-bit layers use it too, since their sums are exact in a float.
//
//     input      a pointer for each row of the window, to padded pixels:    pixel 0: channels | pixel 1: channels | ...
//     weights    for each vector of channels:                               tap 0 | tap 1 | ..., row by row

#include "backends/cpu_acc/simd/math.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

/// For a window of any width, stride and dilation, where nothing is known to be shared between pixels.
constexpr int kAny = 0;

template <int Pixels, int Width, int Stride>
EDGEWISE_INLINE void add_window_row(const DepthwiseCall& call, F32 (&sums)[Pixels], const float* input,
                                    const float*& weights) {
  const int64_t step = call.pixel_stride;
  if constexpr (Width == kAny) {
    for (int64_t tap = 0; tap < call.window_width; ++tap, weights += kLanes, input += call.dilation * step) {
      const F32 weight = load<F32>(weights);
      unroll<Pixels>([&](int p) EDGEWISE_INLINED { sums[p] += load<F32>(input + p * call.stride * step) * weight; });
    }
  } else if constexpr (kVectorRegisters >= 32) {
    // With room for the whole row, no instruction needs the one just before it, which matters to cores that run in
    // order.
    F32 values[(Pixels - 1) * Stride + Width];
    unroll<(Pixels - 1) * Stride + Width>([&](int column)
                                              EDGEWISE_INLINED { values[column] = load<F32>(advance(input, step)); });
    unroll<Width>([&](int tap) EDGEWISE_INLINED {
      const F32 weight = load<F32>(weights + tap * kLanes);
      unroll<Pixels>([&](int p) EDGEWISE_INLINED { sums[p] += values[p * Stride + tap] * weight; });
    });
    weights += Width * kLanes;
  } else {
    F32 taps[Width];
    unroll<Width>([&](int tap) EDGEWISE_INLINED { taps[tap] = load<F32>(weights + tap * kLanes); });
    weights += Width * kLanes;
    unroll<(Pixels - 1) * Stride + Width>([&](auto column) EDGEWISE_INLINED {
      const F32 value = load<F32>(advance(input, step));
      unroll<Width>([&](auto tap) EDGEWISE_INLINED {
        constexpr int kStart = decltype(column)::value - decltype(tap)::value;
        if constexpr (kStart >= 0 && kStart % Stride == 0 && kStart / Stride < Pixels) {
          sums[kStart / Stride] += value * taps[tap];
        }
      });
    });
  }
}

/// For a row of at least `Pixels`. The last tile overlaps the one before, rather than being short.
template <int Pixels, int Width, int Stride>
__attribute__((noinline)) void run_row(const DepthwiseCall call) {
  for (int64_t next = 0; next < call.width; next += Pixels) {
    const int64_t x = next + Pixels <= call.width ? next : call.width - Pixels;
    const float* weights = call.weights;
    for (int64_t channel = 0; channel < call.channels; channel += kLanes) {
      const F32 bias = call.finish.bias != nullptr ? load<F32>(call.finish.bias + channel) : F32{};
      F32 sums[Pixels];
      unroll<Pixels>([&](int p) EDGEWISE_INLINED { sums[p] = bias; });
      const int64_t offset = x * call.stride * call.pixel_stride + channel;
      int64_t row = 0;
      do {
        add_window_row<Pixels, Width, Stride>(call, sums, reinterpret_cast<const float*>(call.rows[row]) + offset,
                                              weights);
      } while (++row < call.window_height);

      float* out = call.out + x * call.out_pixel_stride + channel;
      const auto store_all = [&](int64_t count) EDGEWISE_INLINED {
        unroll<Pixels>([&](int p) EDGEWISE_INLINED {
          store_up_to(advance(out, call.out_pixel_stride), clamp(sums[p], call.finish.clamp.min, call.finish.clamp.max),
                      count);
        });
      };
      if (channel + kLanes <= call.channels) {
        store_all(kLanes);
      } else {
        store_all(call.channels - channel);
      }
    }
  }
}

template <int Width, int Stride>
void run_window(const DepthwiseCall& call) {
  // The tile that wastes least on the overlap. Each also loads the edge of the window, worth about one pixel.
  const auto cost = [&](int64_t pixels) {
    return call.width < pixels ? INT64_MAX : (call.width + pixels - 1) / pixels * (pixels + 1);
  };
  if (call.width < 3) return run_row<1, Width, Stride>(call);
  if (cost(3) < cost(5) && cost(3) < cost(7) && cost(3) < cost(8)) return run_row<3, Width, Stride>(call);
  if (cost(5) < cost(7) && cost(5) < cost(8)) return run_row<5, Width, Stride>(call);
  if (cost(7) < cost(8)) {
    run_row<7, Width, Stride>(call);
  } else {
    run_row<8, Width, Stride>(call);
  }
}

void depthwise(const DepthwiseCall& call) {
  const auto is = [&](int64_t width, int64_t stride) {
    return call.window_width == width && call.stride == stride && call.dilation == 1;
  };
  if (is(3, 1)) return run_window<3, 1>(call);
  if (is(3, 2)) return run_window<3, 2>(call);
  if (is(5, 1)) return run_window<5, 1>(call);
  if (is(5, 2)) return run_window<5, 2>(call);
  run_window<kAny, kAny>(call);
}

}  // namespace

void add_depthwise(KernelTable& table) { table.depthwise = depthwise; }

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
