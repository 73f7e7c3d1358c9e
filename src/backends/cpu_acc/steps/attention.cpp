// Attention, a tile of keys at a time with a running softmax, so that no query's scores are ever held whole.

#include "ops/attention.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu_acc/packing.h"
#include "backends/cpu_acc/steps/steps.h"
#include "base/checked.h"

namespace edgewise::cpu_acc {
namespace {

constexpr int64_t kTileKeys = kPagePositions;
/// Each band packs every tile, which this many rows repay, and their scores stay in the second-level cache.
constexpr int64_t kMostBandQueries = 168;
/// Up to this many rows read keys and values where they lie.
constexpr int64_t kMostUnpackedQueries = 8;

/// Consecutive rows of the queries that share one head of keys.
struct Band {
  int64_t key_head;  ///< Counts through the batch.
  Range rows;        ///< Among all queries.
};

/// Only then does a weight of 0 add nothing.
bool are_finite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

class AttentionRunner {
 public:
  AttentionRunner(StepBuilder& builder, const Node& node)
      : op_(*node.op.as<Attention>()),
        kernels_(builder.kernels),
        heads_(builder.graph.shape(node.inputs[Attention::kQueries])[1]),
        queries_(builder.graph.shape(node.inputs[Attention::kQueries])[2]),
        keys_(builder.graph.shape(node.inputs[Attention::kKeys])[2]),
        key_size_(builder.graph.shape(node.inputs[Attention::kKeys])[3]),
        value_size_(builder.graph.shape(node.output())[3]),
        shared_rows_(heads_ / builder.graph.shape(node.inputs[Attention::kKeys])[1] * queries_) {
    // A band within one head can pass over the tiles outside its window. Short heads fill a band together.
    span_ = 2 * queries_ >= kMostBandQueries ? queries_ : shared_rows_;
    bands_per_span_ = divide_up(span_, kMostBandQueries);
    bands_ = builder.graph.type(node.output()).size() / value_size_ / span_ * bands_per_span_;
    const double cycles = static_cast<double>(node.multiply_adds) / kernels_.lanes;
    tasks_ = builder.task_count(cycles, bands_) > 1 ? bands_ : 1;

    const int64_t band_rows = divide_up(span_, bands_per_span_);
    packs_ = band_rows > kMostUnpackedQueries;
    scores_ = builder.own_scratch(band_rows * kTileKeys * 4);
    views_ = builder.own_scratch(band_rows * int64_t{sizeof(QueryView)});
    largest_ = builder.own_scratch(round_up(band_rows, kernels_.lanes) * 4);
    sums_ = builder.own_scratch(round_up(band_rows, kernels_.lanes) * 4);
    if (packs_)
      packed_ = builder.own_scratch(round_up(std::max(key_size_, value_size_), kernels_.lanes) * kTileKeys * 4);
  }

  bool packs() const { return packs_; }
  bool reads_cache_exactly() const {
    return !packs_ && key_size_ % kernels_.lanes == 0 && value_size_ % kernels_.lanes == 0;
  }

  void operator()(const Worker& caller) const {
    const CacheRows keys = op_.rows(caller.operands(), Attention::kKeys);
    const CacheRows values = op_.rows(caller.operands(), Attention::kValues);
    caller.in_parallel(tasks_, [&](const Worker& worker, int64_t task) {
      const Range mine = part_of(bands_, tasks_, task);
      for (int64_t index = mine.begin; index < mine.end; ++index) {
        const int64_t first = index / bands_per_span_ * span_;
        const Range part = part_of(span_, bands_per_span_, index % bands_per_span_);
        attend(worker, {first / shared_rows_, {first + part.begin, first + part.end}}, keys, values);
      }
    });
  }

 private:
  /// Clears the band's results, and returns the keys that any of its queries sees.
  Range begin(const Worker& worker, const Band& band) const {
    std::fill_n(worker.output<float>() + band.rows.begin * value_size_, band.rows.size() * value_size_, 0.0F);
    const Operands& operands = worker.operands();
    const Tensor* sinks = operands.optional_input(Attention::kSinks);
    const int64_t batch = band.rows.begin / queries_ / heads_;
    const int64_t start = Attention::start_of(operands, batch);
    int64_t head = band.rows.begin / queries_ % heads_;
    int64_t query = band.rows.begin % queries_;
    Range seen{keys_, 0};
    for (int64_t i = 0; i < band.rows.size(); ++i) {
      const float sink = sinks != nullptr ? sinks->data<float>()[head] : -INFINITY;
      worker.own<float>(largest_)[i] = sink;
      worker.own<float>(sums_)[i] = sink == -INFINITY ? 0 : sink - sink + 1;
      const auto [first, end] = op_.visible(start, query, queries_, keys_);
      worker.own<QueryView>(views_)[i] = {{first, end}, Attention::bias_row(operands, batch, head, query)};
      seen = {std::min(seen.begin, first), std::max(seen.end, end)};
      if (++query == queries_) query = 0, ++head;
    }
    return seen;
  }

  void attend(const Worker& worker, const Band& band, const CacheRows& keys, const CacheRows& values) const {
    const float* queries = worker.input<float>(Attention::kQueries) + band.rows.begin * key_size_;
    float* results = worker.output<float>() + band.rows.begin * value_size_;
    auto* scores = worker.own<float>(scores_);
    const Range seen = begin(worker, band);
    for (Range tile{0, seen.begin}; tile.end < seen.end;) {
      tile = {tile.end, std::min(seen.end, (tile.end / kTileKeys + 1) * kTileKeys)};
      multiply(worker,
               {.a = queries,
                .a_stride = key_size_,
                .b = keys.row(band.key_head, tile.begin),
                .b_stride = key_size_,
                .c = scores,
                .c_stride = kTileKeys,
                .rows = band.rows.size(),
                .columns = tile.size(),
                .depth = key_size_},
               /*transposed=*/true);
      const float* rows = values.row(band.key_head, tile.begin);
      if (!weigh(worker, band, tile) && packs_ && are_finite({rows, static_cast<size_t>(tile.size() * value_size_)}))
        continue;
      multiply(worker,
               {.a = scores,
                .a_stride = kTileKeys,
                .b = rows,
                .b_stride = value_size_,
                .c = results,
                .c_stride = value_size_,
                .rows = band.rows.size(),
                .columns = value_size_,
                .depth = tile.size(),
                .accumulate = true},
               /*transposed=*/false);
    }
    normalize(worker, results, band.rows.size());
  }

  /// Returns whether any key has weight.
  bool weigh(const Worker& worker, const Band& band, Range tile) const {
    return kernels_.softmax_tile({.queries = {worker.own<QueryView>(views_), static_cast<size_t>(band.rows.size())},
                                  .keys = tile,
                                  .scores = worker.own<float>(scores_),
                                  .score_stride = kTileKeys,
                                  .scale = op_.scale,
                                  .softcap = op_.softcap,
                                  .largest = worker.own<float>(largest_),
                                  .sums = worker.own<float>(sums_),
                                  .results = worker.output<float>() + band.rows.begin * value_size_,
                                  .result_size = value_size_});
  }

  void normalize(const Worker& worker, float* results, int64_t rows) const {
    auto* factors = worker.own<float>(sums_);
    for (int64_t i = 0; i < rows; ++i) {
      const std::optional<float> factor = op_.normalizer(worker.own<float>(largest_)[i], factors[i]);
      if (!factor) std::fill_n(results + i * value_size_, value_size_, 0.0F);
      factors[i] = factor.value_or(0);
    }
    scale_({.x = {results, value_size_},
            .y = {factors, 1},
            .out = {results, value_size_},
            .rows = rows,
            .columns = value_size_},
           {});
  }

  void multiply(const Worker& worker, const PlainProduct& product, bool transposed) const {
    if (!packs_) return (transposed ? kernels_.transposed_product : kernels_.plain_product)(product);
    static constexpr int64_t kOneSegment[] = {0};
    const Range depth{0, product.depth};
    const MatrixSource source{.data = reinterpret_cast<const std::byte*>(product.b),
                              .type = floats_,
                              .column_stride = transposed ? product.b_stride : 1,
                              .depth_stride = transposed ? 1 : product.b_stride,
                              .segments = {&depth, 1}};
    const GemmKernel& gemm = kernels_.gemm.of(DataType::Float32);
    Packer(kernels_, gemm, source.segments).pack(source, {0, product.columns}, nullptr, worker.own(packed_));
    gemm.run({.a = reinterpret_cast<const std::byte*>(product.a),
              .rows = product.rows,
              .row_stride = product.a_stride * 4,
              .segments = kOneSegment,
              .groups = product.depth,
              .b = worker.own(packed_),
              .panels = gemm.panels(product.columns),
              .columns = {0, product.columns},
              .c = reinterpret_cast<std::byte*>(product.c),
              .c_stride = product.c_stride,
              .accumulate = product.accumulate});
  }

  Attention op_;
  const KernelTable& kernels_;
  ElementKernel scale_ = kernels_.binary(BinaryKind::Mul, true, false);
  TensorType floats_;
  int64_t heads_;
  int64_t queries_;
  int64_t keys_;
  int64_t key_size_;
  int64_t value_size_;
  int64_t shared_rows_;  ///< The queries of all the heads that share keys.
  int64_t span_;         ///< The rows that are cut into equal bands.
  int64_t bands_per_span_;
  int64_t bands_;
  int64_t tasks_;
  bool packs_;
  Slot scores_;
  Slot views_;
  Slot largest_;
  Slot sums_;
  Slot packed_;
};

}  // namespace

Step make_attention_step(StepBuilder& builder, NodeId id) {
  const Node& node = builder.graph.nodes[id];
  const AttentionRunner runner(builder, node);
  Step step = builder.finish({id}, runner.packs() ? "attention" : "attention in place", runner);
  step.inputs = node.inputs;
  if (runner.reads_cache_exactly()) step.exact_inputs = 1 << Attention::kKeys | 1 << Attention::kValues;
  return step;
}

}  // namespace edgewise::cpu_acc
