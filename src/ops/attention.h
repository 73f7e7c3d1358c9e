#pragma once

#include <array>
#include <optional>

#include "graph/op.h"
#include "ops/paged_cache.h"

namespace edgewise {

/// What a query gives when its softmax is NaN.
enum class UndefinedRows : uint8_t {
  Nan,
  ZeroIfMasked,  ///< Zeros if every score is minus infinity, or if it sees no key.
  Zero,          ///< Zeros also if a score is NaN or plus infinity.
};

/// softmax(scale * q k^T + bias) v in float32. Each of the G heads of keys and values serves H / G neighbouring heads
/// of queries. The output is [B, H, S, V].
struct Attention {
  enum Input : size_t {
    kQueries,  ///< [B, H, S, D]
    kKeys,     ///< [B, G, T, D]
    kValues,   ///< [B, G, T, V]
    kBias,     ///< Optional: [B or 1, H or 1, S or 1, T].
    kStarts,   ///< Optional: the int32 position [B] of the first query, which is otherwise 0.
    kSinks,    ///< Optional: a score [H] that takes part in the softmax, but has no value.
  };

  float scale = 1;
  float softcap = 0;  ///< If positive, a scaled score s becomes softcap * tanh(s / softcap), before the bias.
  /// How many keys a query sees before and after its own position. Causal attention sees none after.
  std::optional<int64_t> window_before;
  std::optional<int64_t> window_after;
  /// The keys past the last query's position are the unfilled part of a cache. They are not read.
  bool ends_with_queries = false;
  UndefinedRows undefined_rows = UndefinedRows::Nan;
  /// The session's paged caches that hold the keys and the values, where the tensors do not.
  std::array<std::optional<size_t>, 2> caches;

  /// The keys [first, end) that a query sees, of `keys`. `start` is the position of the first of the `queries`.
  std::array<int64_t, 2> visible(int64_t start, int64_t query, int64_t queries, int64_t keys) const;
  /// The keys or the values.
  CacheRows rows(const Operands& operands, Input input) const;
  /// The bias of one query, or null.
  static const float* bias_row(const Operands& operands, int64_t batch, int64_t head, int64_t query);
  static int64_t start_of(const Operands& operands, int64_t batch);
  /// What turns a query's weighted sum into its result, given the largest score and the sum of the weights.
  /// Nothing if the result is zeros.
  std::optional<float> normalizer(float largest, float sum) const;

  /// Every step on the way, as tensors.
  struct Stages {
    TensorId scores;
    TensorId capped;
    TensorId biased;
    TensorId weights;
    TensorId result;
  };
  /// This form also takes float64.
  Stages spell_out_stages(GraphBuilder& builder, std::vector<TensorId> inputs) const;

  static constexpr std::string_view kName = "Attention";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  TensorId spell_out(GraphBuilder& builder, const std::vector<TensorId>& inputs) const {
    return spell_out_stages(builder, inputs).result;
  }
  bool operator==(const Attention&) const = default;
};

}  // namespace edgewise
