// Depthwise convolution. A tile is a few pixels of one vector of channels: each input is loaded once per row of the
// window, and slides past that row's weights.
//
//     input      a pointer for each row of the window, to padded pixels:    pixel 0: channels | pixel 1: channels | ...
//     weights    for each vector of channels:                               tap 0 | tap 1 | ..., row by row
//
// `Products` names the `Vector` of 32-bit lanes, and says how a sum does `start`, `add` and `finish`.
#pragma once

#include "backends/cpu_acc/kernels/scaler.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {

/// For a window of any width, stride and dilation, where nothing is known to be shared between pixels.
inline constexpr int kAny = 0;

template <typename Products, int Pixels, int Width, int Stride>
EDGEWISE_INLINE void add_window_row(const DepthwiseCall& call, typename Products::Vector (&sums)[Pixels],
                                    const uint32_t* input, const uint32_t*& weights) {
  using V = typename Products::Vector;
  const int64_t step = call.pixel_stride;
  if constexpr (Width == kAny) {
    for (int64_t tap = 0; tap < call.window_width; ++tap, weights += kLanes, input += call.dilation * step) {
      const V weight = load<V>(weights);
      unroll<Pixels>([&](int p)
                         EDGEWISE_INLINED { Products::add(sums[p], load<V>(input + p * call.stride * step), weight); });
    }
  } else if constexpr (kVectorRegisters >= 32) {
    // With room for the whole row, no instruction needs the one just before it, which matters to cores that run in
    // order.
    V values[(Pixels - 1) * Stride + Width];
    unroll<(Pixels - 1) * Stride + Width>([&](int column)
                                              EDGEWISE_INLINED { values[column] = load<V>(advance(input, step)); });
    unroll<Width>([&](int tap) EDGEWISE_INLINED {
      const V weight = load<V>(weights + tap * kLanes);
      unroll<Pixels>([&](int p) EDGEWISE_INLINED { Products::add(sums[p], values[p * Stride + tap], weight); });
    });
    weights += Width * kLanes;
  } else {
    V taps[Width];
    unroll<Width>([&](int tap) EDGEWISE_INLINED { taps[tap] = load<V>(weights + tap * kLanes); });
    weights += Width * kLanes;
    unroll<(Pixels - 1) * Stride + Width>([&](auto column) EDGEWISE_INLINED {
      const V value = load<V>(advance(input, step));
      unroll<Width>([&](auto tap) EDGEWISE_INLINED {
        constexpr int kStart = decltype(column)::value - decltype(tap)::value;
        if constexpr (kStart >= 0 && kStart % Stride == 0 && kStart / Stride < Pixels) {
          Products::add(sums[kStart / Stride], value, taps[tap]);
        }
      });
    });
  }
}

/// Requantises the sums of one vector of channels, four pixels at a time.
template <int Pixels>
EDGEWISE_INLINE void store_bytes(const DepthwiseCall& call, const I32 (&sums)[Pixels], int64_t x, int64_t channel) {
  const Scaler scaler(*call.requantization);
  constexpr int kCount = (Pixels + 3) / 4;
  I8 bytes[kCount];
  unroll<kCount>([&](int n) EDGEWISE_INLINED {
    bytes[n] = scaler.packed(
        [&](int i) EDGEWISE_INLINED { return 4 * n + i < Pixels ? scaler.scaled(sums[4 * n + i], channel) : I32{}; });
  });
  std::byte* out = static_cast<std::byte*>(call.out) + x * call.out_pixel_stride + channel;
  const int64_t count = call.channels - channel < kLanes ? call.channels - channel : kLanes;
  store_byte_rows<Pixels, kLanes, kLanes>(out, call.out_pixel_stride, bytes, count);
}

/// For a row of at least `Pixels`. The last tile overlaps the one before, rather than being short.
template <typename Products, int Pixels, int Width, int Stride>
__attribute__((noinline)) void run_row(const DepthwiseCall call) {
  using V = typename Products::Vector;
  for (int64_t next = 0; next < call.width; next += Pixels) {
    const int64_t x = next + Pixels <= call.width ? next : call.width - Pixels;
    const auto* weights = static_cast<const uint32_t*>(call.weights);
    for (int64_t channel = 0; channel < call.channels; channel += kLanes) {
      const V bias = Products::start(call, channel);
      V sums[Pixels];
      unroll<Pixels>([&](int p) EDGEWISE_INLINED { sums[p] = bias; });
      const int64_t offset = x * call.stride * call.pixel_stride + channel;
      int64_t row = 0;
      do {
        add_window_row<Products, Pixels, Width, Stride>(
            call, sums, reinterpret_cast<const uint32_t*>(call.rows[row]) + offset, weights);
      } while (++row < call.window_height);

      if constexpr (std::is_same_v<V, I32>) {
        if (call.requantization != nullptr) {
          store_bytes(call, sums, x, channel);
          continue;
        }
      }
      uint32_t* out = static_cast<uint32_t*>(call.out) + x * call.out_pixel_stride + channel;
      const auto store_all = [&](int64_t count) EDGEWISE_INLINED {
        unroll<Pixels>([&](int p) EDGEWISE_INLINED {
          store_up_to(advance(out, call.out_pixel_stride), Products::finish(sums[p], call.finish), count);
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

template <typename Products, int Width, int Stride>
void run_window(const DepthwiseCall& call) {
  // The tile that wastes least on the overlap. Each also loads the edge of the window, worth about one pixel.
  const auto cost = [&](int64_t pixels) {
    return call.width < pixels ? INT64_MAX : (call.width + pixels - 1) / pixels * (pixels + 1);
  };
  if (call.width < 3) return run_row<Products, 1, Width, Stride>(call);
  if (cost(3) < cost(5) && cost(3) < cost(7) && cost(3) < cost(8)) return run_row<Products, 3, Width, Stride>(call);
  if (cost(5) < cost(7) && cost(5) < cost(8)) return run_row<Products, 5, Width, Stride>(call);
  if (cost(7) < cost(8)) {
    run_row<Products, 7, Width, Stride>(call);
  } else {
    run_row<Products, 8, Width, Stride>(call);
  }
}

template <typename Products>
void depthwise(const DepthwiseCall& call) {
  const auto is = [&](int64_t width, int64_t stride) {
    return call.window_width == width && call.stride == stride && call.dilation == 1;
  };
  if (is(3, 1)) return run_window<Products, 3, 1>(call);
  if (is(3, 2)) return run_window<Products, 3, 2>(call);
  if (is(5, 1)) return run_window<Products, 5, 1>(call);
  if (is(5, 2)) return run_window<Products, 5, 2>(call);
  run_window<Products, kAny, kAny>(call);
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
