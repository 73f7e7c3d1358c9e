// The parts of attention that the packed GEMM does not serve: products for a few queries, and the running softmax.
//
//     keys, values    a row for each position, read where they lie:    [positions, size]
//     scores          a row for each query, one tile long:             [queries, 128]

#include "backends/cpu_acc/kernels/reduction.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

/// Columns of one row of C, from `column` on. Two sets of sums hide the latency of an addition.
template <int Vectors>
EDGEWISE_INLINE void weigh_rows(const PlainProduct& call, const float* a, float* c, int64_t column) {
  F32 sums[2][Vectors] = {};
  const float* b = call.b + column;
  const auto add = [&](int set, float weight) EDGEWISE_INLINED {
    unroll<Vectors>([&](int v) EDGEWISE_INLINED { sums[set][v] += load<F32>(b + v * kLanes) * weight; });
    b += call.b_stride;
  };
  int64_t k = 0;
  for (; k + 2 <= call.depth; k += 2) {
    add(0, a[k]);
    add(1, a[k + 1]);
  }
  if (k < call.depth) add(0, a[k]);
  unroll<Vectors>([&](int v) EDGEWISE_INLINED {
    const int64_t at = column + v * kLanes;
    const F32 sum = sums[0][v] + sums[1][v];
    store_up_to(c + at, call.accumulate ? load<F32>(c + at) + sum : sum, call.columns - at);
  });
}

void plain_product(const PlainProduct& given) {
  constexpr int kVectors = 4;
  const PlainProduct call = given;
  for (int64_t row = 0; row < call.rows; ++row) {
    const float* a = call.a + row * call.a_stride;
    float* c = call.c + row * call.c_stride;
    int64_t column = 0;
    for (; column + kVectors * kLanes <= call.columns; column += kVectors * kLanes)
      weigh_rows<kVectors>(call, a, c, column);
    for (; column < call.columns; column += kLanes) weigh_rows<1>(call, a, c, column);
  }
}

/// Lane i becomes the sum of vector i's lanes. Each round adds neighbouring lanes, and halves the number of vectors.
template <int Count = kLanes>
EDGEWISE_INLINE F32 sum_each(F32 (&vectors)[kLanes]) {
  if constexpr (Count == 1) {
    return vectors[0];
  } else {
    const auto add_neighbours = []<int... I>(F32 a, F32 b, std::integer_sequence<int, I...>) EDGEWISE_INLINED {
      return __builtin_shufflevector(a, b, (2 * I)...) + __builtin_shufflevector(a, b, (2 * I + 1)...);
    };
    unroll<Count / 2>(
        [&](int i) EDGEWISE_INLINED { vectors[i] = add_neighbours(vectors[2 * i], vectors[2 * i + 1], kEachLane); });
    return sum_each<Count / 2>(vectors);
  }
}

/// The products of `a` with `count` rows of B, of which there are a vector's worth unless `Ragged`.
template <bool Ragged>
EDGEWISE_INLINE F32 dot_products(const float* a, const float* b, int64_t stride, int64_t depth, int64_t count) {
  F32 sums[kLanes] = {};
  const auto add = [&](int64_t k, auto read) EDGEWISE_INLINED {
    const F32 x = read(a + k);
    const float* row = b + k;
    unroll<kLanes>([&](int i) EDGEWISE_INLINED {
      if (!Ragged || i < count) sums[i] += x * read(advance(row, stride));
    });
  };
  int64_t k = 0;
  for (; k + kLanes <= depth; k += kLanes) add(k, [](const float* at) EDGEWISE_INLINED { return load<F32>(at); });
  if (k < depth) {
    const I32 inside = lane_numbers() < static_cast<int32_t>(depth - k);
    add(k, [&](const float* at) EDGEWISE_INLINED { return inside ? load<F32>(at) : F32{}; });
  }
  return sum_each(sums);
}

void transposed_product(const PlainProduct& given) {
  const PlainProduct call = given;
  const int64_t group_bytes = kLanes * call.b_stride * 4;
  for (int64_t column = 0; column < call.columns; column += kLanes) {
    const float* b = call.b + column * call.b_stride;
    // The rows are read side by side, which hardware does not recognise as a stream.
    for (int64_t ahead = group_bytes; ahead < 2 * group_bytes; ahead += 64) {
      __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(b) + ahead));
    }
    const int64_t count = call.columns - column;
    for (int64_t row = 0; row < call.rows; ++row) {
      const float* a = call.a + row * call.a_stride;
      const F32 sums = count >= kLanes ? dot_products<false>(a, b, call.b_stride, call.depth, count)
                                       : dot_products<true>(a, b, call.b_stride, call.depth, count);
      store_up_to(call.c + row * call.c_stride + column, sums, count);
    }
  }
}

bool softmax_tile(const SoftmaxTile& given) {
  const SoftmaxTile tile = given;
  const auto first = static_cast<int32_t>(tile.visible.begin);
  const auto end = static_cast<int32_t>(tile.visible.end);
  const int64_t padded = (tile.count + kLanes - 1) / kLanes * kLanes;
  const float tile_largest = Reduction<ReduceKind::Max, F32>::along(padded, [&](int64_t i) EDGEWISE_INLINED {
    F32 score = load<F32>(tile.scores + i) * tile.scale;
    if (tile.softcap > 0) score = tanh(score / tile.softcap) * tile.softcap;
    if (tile.bias != nullptr) {
      score += load<F32>(tile.bias + i);
      // Each row of a large bias is a stream of its own, and there are too many for the hardware to follow.
      __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(tile.bias + i) + padded * 4), 0, 2);
    }
    if (i < first || i + kLanes > end) {
      const I32 keys = lane_numbers() + static_cast<int32_t>(i);
      score = ((keys >= first) & (keys < end)) ? score : splat<F32>(-kInfinity);
    }
    store(tile.scores + i, score);
    return score;
  });

  RunningSoftmax& state = *tile.state;
  // As under a mask that is stored. Powers of e below this round to 0.
  constexpr float kVanishing = -104;
  if (tile_largest - state.largest < kVanishing) {
    for (int64_t i = 0; i < padded; i += kLanes) store(tile.scores + i, F32{});
    return false;
  }
  const float largest = maximum(splat<F32>(state.largest), splat<F32>(tile_largest))[0];
  const float shift = largest == -kInfinity ? 0 : largest;  // Later keys may yet be seen.
  const float sum = Sum::along(padded, [&](int64_t i) EDGEWISE_INLINED {
    const F32 weight = exp_of_negative(load<F32>(tile.scores + i) - shift);
    store(tile.scores + i, weight);
    return weight;
  });
  if (largest != state.largest && state.largest != -kInfinity) {  // Until then, all weights were 0.
    const F32 correction = exp_of_negative(splat<F32>(state.largest - shift));
    state.sum *= correction[0];
    for (int64_t i = 0; i < tile.result_count; i += kLanes) {
      store_up_to(tile.results + i, load<F32>(tile.results + i) * correction, tile.result_count - i);
    }
  }
  state = {largest, state.sum + sum};
  return true;
}

}  // namespace

void add_attention(KernelTable& table) {
  table.plain_product = plain_product;
  table.transposed_product = transposed_product;
  table.softmax_tile = softmax_tile;
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
