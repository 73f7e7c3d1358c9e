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

/// Lane i becomes the reduction of vector i's lanes. Each round combines neighbouring lanes, and halves the number of
/// vectors.
template <typename Kind, int Count = kLanes>
EDGEWISE_INLINE F32 reduce_each(F32 (&vectors)[kLanes]) {
  if constexpr (Count == 1) {
    return vectors[0];
  } else {
    const auto neighbours = []<int... I>(F32 a, F32 b, std::integer_sequence<int, I...>) EDGEWISE_INLINED {
      return Kind::combine(__builtin_shufflevector(a, b, (2 * I)...), __builtin_shufflevector(a, b, (2 * I + 1)...));
    };
    unroll<Count / 2>([&](int i)
                          EDGEWISE_INLINED { vectors[i] = neighbours(vectors[2 * i], vectors[2 * i + 1], kEachLane); });
    return reduce_each<Kind, Count / 2>(vectors);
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
  return reduce_each<Sum>(sums);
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

using Largest = Reduction<ReduceKind::Max, F32>;

/// Applies the scale, the cap, the bias and the window to one query's scores, and returns the largest in each lane.
EDGEWISE_INLINE F32 finish_scores(const SoftmaxTile& tile, const QueryView query, float* scores, int64_t padded) {
  const auto first = static_cast<int32_t>(query.visible.begin - tile.keys.begin);
  const auto end =
      static_cast<int32_t>((query.visible.end < tile.keys.end ? query.visible.end : tile.keys.end) - tile.keys.begin);
  F32 largest = Largest::neutral();
  for (int64_t i = 0; i < padded; i += kLanes) {
    F32 score = load<F32>(scores + i) * tile.scale;
    if (tile.softcap > 0) score = tanh(score / tile.softcap) * tile.softcap;
    if (query.bias != nullptr) {
      const float* bias = query.bias + tile.keys.begin + i;
      score += load<F32>(bias);
      // Each row of a large bias is a stream of its own, and there are too many for the hardware to follow.
      __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(bias) + padded * 4), 0, 2);
    }
    if (i < first || i + kLanes > end) {
      const I32 keys = lane_numbers() + static_cast<int32_t>(i);
      score = ((keys >= first) & (keys < end)) ? score : splat<F32>(-kInfinity);
    }
    store(scores + i, score);
    largest = Largest::combine(largest, score);
  }
  return largest;
}

/// For a vector's worth of queries from `first` on, each in a lane of its own: one query's reductions and powers would
/// be a single long chain. Returns whether any key has weight.
EDGEWISE_INLINE bool weigh_scores(const SoftmaxTile& tile, int64_t first, int64_t count) {
  const int64_t padded = (tile.keys.size() + kLanes - 1) / kLanes * kLanes;
  const auto scores_of = [&](int64_t q) EDGEWISE_INLINED { return tile.scores + (first + q) * tile.score_stride; };
  F32 partial[kLanes];
  for (int64_t q = 0; q < kLanes; ++q) {
    partial[q] = q < count ? finish_scores(tile, tile.queries.data()[first + q], scores_of(q), padded) : F32{};
  }
  const F32 before = load<F32>(tile.largest + first);
  const F32 met = reduce_each<Largest>(partial);
  const F32 largest = maximum(before, met);
  const F32 shift = largest == -kInfinity ? F32{} : largest;  // Later keys may yet be seen.
  // While the largest score is -infinity, all weights are 0.
  const I32 stays = (largest == before) | (before == -kInfinity);
  const F32 correction = stays ? splat<F32>(1) : exp_of_negative(before - shift);
  // As under a mask that is stored. Powers of e below this round to 0.
  const I32 vanishes = met - before < -104.0F;

  bool any = false;
  for (int64_t q = 0; q < count; ++q) {
    float* scores = scores_of(q);
    F32 sum{};
    if (vanishes[q] != 0) {
      for (int64_t i = 0; i < padded; i += kLanes) store(scores + i, F32{});
    } else {
      any = true;
      for (int64_t i = 0; i < padded; i += kLanes) {
        const F32 weight = exp_of_negative(load<F32>(scores + i) - shift[q]);
        store(scores + i, weight);
        sum += weight;
      }
    }
    partial[q] = sum;
    float* results = tile.results + (first + q) * tile.result_size;
    for (int64_t i = 0; stays[q] == 0 && i < tile.result_size; i += kLanes) {
      store_up_to(results + i, load<F32>(results + i) * correction[q], tile.result_size - i);
    }
  }
  store(tile.largest + first, largest);
  store(tile.sums + first, load<F32>(tile.sums + first) * correction + reduce_each<Sum>(partial));
  return any;
}

bool softmax_tile(const SoftmaxTile& given) {
  const SoftmaxTile tile = given;
  const auto queries = static_cast<int64_t>(tile.queries.size());
  bool any = false;
  for (int64_t first = 0; first < queries; first += kLanes) {
    any |= weigh_scores(tile, first, queries - first < kLanes ? queries - first : kLanes);
  }
  return any;
}

}  // namespace

void add_attention(KernelTable& table) {
  table.plain_product = plain_product;
  table.transposed_product = transposed_product;
  table.softmax_tile = softmax_tile;
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
