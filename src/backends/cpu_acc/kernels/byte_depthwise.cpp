// Depthwise convolution with the 8-bit dot product. Four rows of the image are interleaved first, so that a lane holds
// one channel of a column of the window, and a 3 x 3 window takes three instructions in place of nine.
//
//     rows      a0 a1 a2 ...    b0 b1 b2 ...    c0 c1 c2 ...    d0 d1 d2 ...
//     groups    a0 b0 c0 d0 | a1 b1 c1 d1 | ...

#include "backends/cpu_acc/kernels/depthwise_tile.h"

#if defined(EDGEWISE_HAS_BYTE_PRODUCTS)
namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

struct ByteProducts {
  using Vector = I32;

  EDGEWISE_INLINE static I32 start(const DepthwiseCall& call, int64_t channel) {
    return call.requantization != nullptr ? Scaler::start(*call.requantization, channel) : I32{};
  }
  EDGEWISE_INLINE static void add(I32& sum, I32 inputs, I32 weights) {
    sum = add_lanewise_byte_products(sum, inputs, weights);
  }
  EDGEWISE_INLINE static I32 finish(I32 sum, const SumFinish&) { return sum; }
};

/// Shuffles are quick only within each 16 bytes of a vector.
constexpr int kParts = kVectorBytes / 16;

/// Alternates the lanes of the low or the high halves of each part.
template <int Half, typename V>
EDGEWISE_INLINE V zip(V a, V b) {
  constexpr int kEach = kLanesOf<V> / kParts;
  return [&]<int... I>(std::integer_sequence<int, I...>) EDGEWISE_INLINED {
    return __builtin_shufflevector(a, b,
                                   (I / kEach * kEach + Half * kEach / 2 + I % kEach / 2 + I % 2 * kLanesOf<V>)...);
  }
  (std::make_integer_sequence<int, kLanesOf<V>>());
}

/// Deals the words out to the parts in turn, which zipping twice undoes.
EDGEWISE_INLINE U8 deal_words(I32 words) {
  return [&]<int... I>(std::integer_sequence<int, I...>) EDGEWISE_INLINED {
    return bits_as<U8>(__builtin_shufflevector(words, words, (I % 4 * kParts + I / 4)...));
  }
  (std::make_integer_sequence<int, kLanes>());
}

/// `Rows`: any after these has no weight, and is not read.
template <int Rows, bool Flips>
void interleave_rows(const InterleaveCall call) {
  const bool is_dense = call.out_pixel_stride == call.channels;
  const int64_t length = is_dense ? call.pixels * call.channels : call.channels;
  for (int64_t pixel = 0; pixel < (is_dense ? 1 : call.pixels); ++pixel) {
    int32_t* out = call.out + pixel * call.out_pixel_stride;
    const auto interleave_vector = [&](int64_t i, int64_t count) EDGEWISE_INLINED {
      U8 rows[4] = {};
      unroll<Rows>([&](int r) EDGEWISE_INLINED {
        rows[r] = deal_words(load<I32>(call.rows[r] + pixel * length + i));
        if (Flips) rows[r] ^= 0x80;
      });
      const U16 upper[] = {bits_as<U16>(zip<0>(rows[0], rows[1])), bits_as<U16>(zip<1>(rows[0], rows[1]))};
      const U16 lower[] = {bits_as<U16>(zip<0>(rows[2], rows[3])), bits_as<U16>(zip<1>(rows[2], rows[3]))};
      unroll<4>([&](auto v) EDGEWISE_INLINED {
        const I32 groups = bits_as<I32>(zip<decltype(v)::value % 2>(upper[v / 2], lower[v / 2]));
        if (count > v * kLanes) store_up_to(out + i + v * kLanes, groups, count - v * kLanes);
      });
    };
    int64_t i = 0;
    for (; i + kVectorBytes <= length; i += kVectorBytes) interleave_vector(i, kVectorBytes);
    if (i < length) interleave_vector(i, length - i);
  }
}

void interleave(const InterleaveCall& call) {
  unroll<4>([&](auto last) EDGEWISE_INLINED {
    if (call.row_count != last + 1) return;
    (call.flips ? interleave_rows<last + 1, true> : interleave_rows<last + 1, false>)(call);
  });
}

}  // namespace

void add_byte_depthwise(KernelTable& table) {
  table.byte_depthwise = depthwise<ByteProducts>;
  table.interleave = interleave;
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
#endif
