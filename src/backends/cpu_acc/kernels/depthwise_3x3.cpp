// 3 x 3 depthwise convolution from bytes to bytes without leaving the registers, for AArch64, where loads and stores
// cost more than the arithmetic. A tile is a few pixels of eight channels, so every load has 64 bits.
//
//     a column    three rows of eight channels, of the input or of the weights, in the form that is multiplied
//     a pixel     the sum of three columns of the input, each by its column of the weights

#include "backends/cpu_acc/kernels/block.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {

#if defined(__aarch64__)
namespace {

constexpr int kChannels = Depthwise3x3Call::kChannelGranule;
using Sums = I32[2];

class Column {
 public:
  Column() = default;

#if defined(EDGEWISE_HAS_BYTE_PRODUCTS)
  /// A lane holds one channel's three rows, and a zero.
  EDGEWISE_INLINE Column(int8x8_t top, int8x8_t middle, int8x8_t bottom) {
    int16x8_t upper;
    asm("zip1 %0.16b, %1.16b, %2.16b" : "=w"(upper) : "w"(top), "w"(middle));  // An intrinsic would first clear halves.
    const auto lower = bits_as<int16x8_t>(vmovl_u8(bits_as<uint8x8_t>(bottom)));
    groups_[0] = bits_as<I32>(vzip1q_s16(upper, lower));
    groups_[1] = bits_as<I32>(vzip2q_s16(upper, lower));
  }
  EDGEWISE_INLINE void add_products(Sums& sums, const Column& weights) const {
    unroll<2>([&](int i)
                  EDGEWISE_INLINED { sums[i] = add_lanewise_byte_products(sums[i], groups_[i], weights.groups_[i]); });
  }

 private:
  I32 groups_[2];
#else
  EDGEWISE_INLINE Column(int8x8_t top, int8x8_t middle, int8x8_t bottom)
      : rows_{vmovl_s8(top), vmovl_s8(middle), vmovl_s8(bottom)} {}
  EDGEWISE_INLINE void add_products(Sums& sums, const Column& weights) const {
    unroll<3>([&](int y) EDGEWISE_INLINED {
      // With the intrinsic, GCC keeps each low half in a register of its own.
      asm("smlal %0.4s, %1.4h, %2.4h" : "+w"(sums[0]) : "w"(rows_[y]), "w"(weights.rows_[y]));
      sums[1] = vmlal_high_s16(sums[1], rows_[y], weights.rows_[y]);
    });
  }

 private:
  int16x8_t rows_[3];
#endif
};

/// A strip of eight channels along the row.
template <typename To, int Stride>
class Strip {
 public:
  EDGEWISE_INLINE Strip(const Depthwise3x3Call& call, int64_t channel)
      : call_(call),
        channel_(channel),
        rows_{call.rows[0], call.rows[1], call.rows[2]},
        narrower_(call.requantization.clamp),
        zero_(splat<I16>(static_cast<int16_t>(call.requantization.zero_point - Narrower<Narrow>::kOffset))) {
    const auto tap = [&](int index)
                         EDGEWISE_INLINED { return load<int8x8_t>(call.weights + index * call.channels + channel); };
    unroll<3>([&](int x) EDGEWISE_INLINED { weights_[x] = Column(tap(x), tap(3 + x), tap(6 + x)); });
    if constexpr (!kIsBare) {
      unroll<2>([&](int i) EDGEWISE_INLINED {
        factors_[i] = load<I32>(call.requantization.factors + channel + i * kLanes);
        biases_[i] = load<I32>(call.requantization.biases + channel + i * kLanes);
      });
    }
  }

  template <int Pixels>
  EDGEWISE_INLINE void run_tile(int64_t x) const {
    Sums sums[Pixels];
    Results results[(Pixels + kEach - 1) / kEach];
    int64_t offset = x * Stride * call_.pixel_stride + channel_;
    const auto load_bytes = [&]() EDGEWISE_INLINED {
      const int8x8x3_t bytes{load<int8x8_t>(rows_[0] + offset), load<int8x8_t>(rows_[1] + offset),
                             load<int8x8_t>(rows_[2] + offset)};
      offset += call_.pixel_stride;
      asm("" : "+r"(offset));
      return bytes;
    };
    constexpr int kColumns = (Pixels - 1) * Stride + 3;
    int8x8x3_t next = load_bytes();  // A column before its turn, for cores that run in order.
    unroll<kColumns>([&](auto place) EDGEWISE_INLINED {
      const Column column(next.val[0], next.val[1], next.val[2]);
      if (place + 1 < kColumns) next = load_bytes();
      unroll<3>([&](auto tap) EDGEWISE_INLINED {
        constexpr int kStart = decltype(place)::value - decltype(tap)::value;
        if constexpr (kStart >= 0 && kStart % Stride == 0 && kStart / Stride < Pixels) {
          constexpr int kPixel = kStart / Stride;
          if (tap == 0) unroll<2>([&](int i) EDGEWISE_INLINED { sums[kPixel][i] = biases_[i]; });
          column.add_products(sums[kPixel], weights_[tap]);
          if (tap == 2 && (kPixel % kEach == kEach - 1 || kPixel == Pixels - 1)) {
            results[kPixel / kEach] = finish(sums[kPixel / kEach * kEach], sums[kPixel]);
          }
        }
      });
    });
    To* out = static_cast<To*>(call_.out) + x * call_.out_pixel_stride + channel_;
    unroll<Pixels>([&](int p) EDGEWISE_INLINED {
      if constexpr (kEach == 1) {
        store(advance(out, call_.out_pixel_stride), results[p]);
      } else {
        store(advance(out, call_.out_pixel_stride), bits_as<uint64x2_t>(results[p / 2])[p % 2]);
      }
    });
  }

 private:
  static constexpr bool kIsBare = std::is_same_v<To, int32_t>;
  static constexpr int kEach = sizeof(To) == 1 ? 2 : 1;  ///< The pixels in one of the results.
  using Narrow = std::conditional_t<kIsBare, int16_t, To>;
  using Results = std::conditional_t<kIsBare, int32x4x2_t, I32>;

  EDGEWISE_INLINE Results finish(const Sums& first, const Sums& second) const {
    if constexpr (kIsBare) {
      return {first[0], first[1]};
    } else {
      const auto lanes = [&](int i) EDGEWISE_INLINED {
        return multiply_q31((i < kChannels ? first : second)[i / kLanes % 2], factors_[i / kLanes % 2]);
      };
      return bits_as<I32>(narrower_(lanes, zero_));
    }
  }

  const Depthwise3x3Call& call_;
  int64_t channel_;
  const std::byte* rows_[3];
  Column weights_[3];
  Sums factors_ = {};
  Sums biases_ = {};
  Narrower<Narrow> narrower_;
  I16 zero_;
};

/// For a row of at least `Pixels`. The last tile overlaps the one before, rather than being short.
template <typename To, int Stride, int Pixels>
__attribute__((noinline)) void run_row(const Depthwise3x3Call& given) {
  const Depthwise3x3Call call = given;
  for (int64_t channel = 0; channel < call.channels; channel += kChannels) {
    const Strip<To, Stride> strip(call, channel);
    for (int64_t x = 0; x < call.width; x += Pixels) {
      strip.template run_tile<Pixels>(x + Pixels <= call.width ? x : call.width - Pixels);
    }
  }
}

template <typename To, int Stride>
void run_strided(const Depthwise3x3Call& call) {
  if (call.width < 4) return run_row<To, Stride, 1>(call);
  if (call.width % 7 == 0) return run_row<To, Stride, 7>(call);
  run_row<To, Stride, 4>(call);
}

template <typename To>
void run_to(const Depthwise3x3Call& call) {
  (call.stride == 1 ? run_strided<To, 1> : run_strided<To, 2>)(call);
}

void depthwise_3x3(const Depthwise3x3Call& call) {
  if (call.requantization.output == DataType::Int8) return run_to<int8_t>(call);
  if (call.requantization.output == DataType::UInt8) return run_to<uint8_t>(call);
  if (call.requantization.output == DataType::Int16) return run_to<int16_t>(call);
  run_to<int32_t>(call);
}

}  // namespace

void add_depthwise_3x3(KernelTable& table) { table.depthwise_3x3 = depthwise_3x3; }
#else
void add_depthwise_3x3(KernelTable&) {}
#endif

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
