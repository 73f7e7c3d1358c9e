// The inner loop of a 6 x 4 tile, scheduled by hand for the Cortex-A53 and A55.
//
// These cores issue two instructions a cycle, in order, but a 128-bit load takes two cycles and issues alone. So each
// vector is loaded in halves: an integer load, which is free beside a product, and an insertion or a 64-bit load, which
// are free on the A55 and share one cycle on the A53. A step multiplies one vector of weights by all six rows:
//
//     A53    load low + insert input | P | P | P + next input | insert high + nop | P | P | P + next high
//     A55    P + load low | P + insert input | P + next input | P + insert high | P | P + next high
//
// "Low" and "high" are the halves of the next step's weights. The A53 cannot load in the fourth cycle after a float
// product, which this period of four avoids. A row's register holds four groups, and the pair that is not in use is
// replaced meanwhile. Products of 16-bit values take half a vector of weights, and so need no insertion for it. The 24
// sums, 6 rows and 2 vectors of weights take every register.
#pragma once

#include "backends/cpu_acc/kernels/gemm_formats.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {

/// The instruction that adds products to a sum, for the formats that have this loop. It takes `kWeightBytes` at a time.
template <typename Format>
struct ProductInstruction {
  static constexpr int kWeightBytes = 0;
};

template <typename Format, Pipeline Core>
class InOrderLoop;

inline constexpr int kInOrderRows = 6;
inline constexpr int kInOrderVectors = 4;

#if defined(__aarch64__)
template <>
struct ProductInstruction<Floats<false>> {
  static constexpr int kWeightBytes = 16;
  template <int Group, int>
  EDGEWISE_INLINE static void issue(F32& sum, F32 a, F32 b) {
    asm volatile("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(sum) : "w"(b), "w"(a), "i"(Group));
  }
};

template <>
struct ProductInstruction<Int16Pairs<false>> {
  static constexpr int kWeightBytes = 8;
  template <int Group, int Half>
  EDGEWISE_INLINE static void issue(I32& sum, I32 a, I32 b) {
    asm volatile("smlal %0.4s, %1.4h, %2.h[%3]" : "+w"(sum) : "w"(b), "x"(a), "i"(2 * Group + Half));
  }
};

#if defined(EDGEWISE_HAS_BYTE_PRODUCTS) && !defined(EDGEWISE_HAS_BYTE_MATRICES)
template <>
struct ProductInstruction<Int8DotProduct> {
  static constexpr int kWeightBytes = 16;
  template <int Group, int>
  EDGEWISE_INLINE static void issue(I32& sum, I32 a, I32 b) {
    asm volatile("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(sum) : "w"(b), "w"(a), "i"(Group));
  }
};
#endif

/// Takes in four groups at a time. It reads up to 8 bytes past each row, and 32 past the weights.
template <typename Format, Pipeline Core>
class InOrderLoop {
 public:
  using Sum = typename Format::Sum;
  using Sums = Sum[kInOrderRows][kInOrderVectors];
  using Rows = const std::byte* [kInOrderRows];

  EDGEWISE_INLINE InOrderLoop(const Rows& a, int64_t offset, const std::byte* b)
      : weights_(load<Sum>(b)), high_weights_(load<uint64_t>(b + kVectorBytes + 8)) {
    unroll<kInOrderRows>([&](int r) EDGEWISE_INLINED { inputs_[r] = load_low<0>(a[r] + offset); });
  }

  EDGEWISE_INLINE void add(Sums& sums, const Rows& a, int64_t offset, const std::byte* b) {
    unroll<2>([&](auto pair) EDGEWISE_INLINED {
      offset += 8;
      asm("" : "+r"(offset));
      unroll<kStepsPerPair>([&](auto step) EDGEWISE_INLINED {
        constexpr int kStep = decltype(pair)::value * kStepsPerPair + decltype(step)::value;
        add_step<kStep>(sums, a, offset, b);
      });
    });
  }

 private:
  using Instruction = ProductInstruction<Format>;
  static constexpr int kStepsPerVector = kVectorBytes / Instruction::kWeightBytes;
  static constexpr int kStepsPerPair = 2 * kInOrderVectors * kStepsPerVector;
  static constexpr bool kHasHighWeights = kStepsPerVector == 1;

  // Addresses are spelt out, since GCC would compute each one with an instruction of its own.
  template <int Offset>
  EDGEWISE_INLINE static Sum load_low(const std::byte* base) {
    Sum value;
    asm volatile("ldr %d0, [%1, %2]" : "=w"(value) : "r"(base), "i"(Offset));
    return value;
  }
  EDGEWISE_INLINE static uint64_t load_integer(const std::byte* base, int64_t offset) {
    uint64_t value = 0;
    asm volatile("ldr %0, [%1, %2]" : "=r"(value) : "r"(base), "ri"(offset));
    return value;
  }
  template <int Place>
  EDGEWISE_INLINE static void insert(Sum& vector, uint64_t half) {
    asm volatile("ins %0.d[%2], %1" : "+w"(vector) : "r"(half), "i"(Place));
  }

  template <int Step>
  EDGEWISE_INLINE void add_step(Sums& sums, const Rows& a, int64_t offset, const std::byte* b) {
    constexpr int kNextWeights = (Step + 1) * Instruction::kWeightBytes;
    constexpr int kVector = Step / kStepsPerVector;
    constexpr int kGroup = kVector / kInOrderVectors;
    // Of the eight vectors of a pair of groups, the first six each load a row's next pair, and the one after inserts
    // it.
    constexpr int kLoadedRow = Step % kStepsPerVector == 0 ? kVector % (2 * kInOrderVectors) : -1;
    constexpr int kInsertedRow = kLoadedRow - 1;
    const auto insert_input = [&]() EDGEWISE_INLINED {
      if constexpr (kInsertedRow >= 0 && kInsertedRow < kInOrderRows) {
        insert<1 - kGroup / 2>(inputs_[kInsertedRow], input_);
      } else if constexpr (Core == Pipeline::CortexA53 && kHasHighWeights) {
        asm volatile("nop");
      }
    };
    Sum next;
    unroll<kInOrderRows>([&](auto product) EDGEWISE_INLINED {
      constexpr int kProduct = decltype(product)::value;
      if constexpr (Core == Pipeline::CortexA53 && kProduct == 0) {
        next = load_low<kNextWeights>(b);
        insert_input();
      }
      if constexpr (Core == Pipeline::CortexA53 && kProduct == 3 && kHasHighWeights) {
        insert<1>(next, high_weights_);
        asm volatile("nop");
      }
      // The row that was inserted into comes last.
      constexpr int kRow = ((kLoadedRow > 0 ? kLoadedRow : 0) + kProduct) % kInOrderRows;
      Instruction::template issue<kGroup, Step % kStepsPerVector>(sums[kRow][kVector % kInOrderVectors], inputs_[kRow],
                                                                  weights_);
      if constexpr (Core == Pipeline::CortexA55) {
        if constexpr (kProduct == 0) next = load_low<kNextWeights>(b);
        if constexpr (kProduct == 1) insert_input();
        if constexpr (kProduct == 3 && kHasHighWeights) insert<1>(next, high_weights_);
      }
      if constexpr (kProduct == (kHasHighWeights ? 2 : 5) && kLoadedRow >= 0 && kLoadedRow < kInOrderRows) {
        input_ = load_integer(a[kLoadedRow], offset);
      }
    });
    if constexpr (kHasHighWeights) high_weights_ = load_integer(b, kNextWeights + kVectorBytes + 8);
    weights_ = next;
  }

  Sum inputs_[kInOrderRows];
  Sum weights_;
  uint64_t high_weights_;  ///< Of the next step.
  uint64_t input_ = 0;
};
#endif

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
