#include "ops/attention.h"

#include <cmath>

#include "base/checked.h"
#include "graph/tracing.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/environment.h"
#include "ops/strided.h"

namespace edgewise {

std::array<int64_t, 2> Attention::visible(int64_t start, int64_t query, int64_t queries, int64_t keys) const {
  int64_t end = ends_with_queries ? std::min(keys, start + queries) : keys;
  if (window_after) end = std::min(end, start + query + *window_after + 1);
  end = std::max<int64_t>(end, 0);
  return {window_before ? std::clamp<int64_t>(start + query - *window_before, 0, end) : 0, end};
}

CacheRows Attention::rows(const Operands& operands, Input input) const {
  const std::optional<size_t>& cache = caches[input - kKeys];
  return {operands.input(input), cache ? &operands.environment->cache(*cache) : nullptr};
}

const float* Attention::bias_row(const Operands& operands, int64_t batch, int64_t head, int64_t query) {
  const Tensor* bias = operands.optional_input(kBias);
  if (bias == nullptr) return nullptr;
  const Shape& shape = bias->shape();
  const auto within = [&](int axis, int64_t index) { return shape[axis] > 1 ? index : 0; };
  return bias->data<float>() +
         ((within(0, batch) * shape[1] + within(1, head)) * shape[2] + within(2, query)) * shape[3];
}

int64_t Attention::start_of(const Operands& operands, int64_t batch) {
  return operands.optional_input(kStarts) != nullptr ? operands.input(kStarts).data<int32_t>()[batch] : 0;
}

std::optional<float> Attention::normalizer(float largest, float sum) const {
  const bool is_masked = largest == -INFINITY;
  if (is_masked && undefined_rows != UndefinedRows::Nan) return std::nullopt;
  if (std::isnan(sum) && undefined_rows == UndefinedRows::Zero) return std::nullopt;
  return is_masked ? NAN : 1 / sum;
}

void Attention::infer(Inference& inference) const {
  const TensorType& queries = inference.input(kQueries);
  const TensorType& keys = inference.input(kKeys);
  const TensorType& values = inference.input(kValues);
  for (const Input input : {kQueries, kKeys, kValues, kBias, kSinks}) {
    if (inference.has_input(input))
      require_type(inference.input(input).element == DataType::Float32, kName, inference.input(input));
  }
  require(queries.rank() == 4 && keys.rank() == 4 && values.rank() == 4 && keys.shape[0] == queries.shape[0] &&
              keys.shape[1] > 0 && queries.shape[1] % keys.shape[1] == 0 && keys.shape[3] == queries.shape[3] &&
              std::equal(keys.shape.begin(), keys.shape.end() - 1, values.shape.begin()),
          "the queries {}, keys {} and values {} do not fit together", queries, keys, values);
  Shape shape = queries.shape;
  shape[3] = keys.shape[2];
  if (inference.has_input(kBias)) {
    const TensorType& bias = inference.input(kBias);
    require(bias.rank() == 4 && bias.shape[3] == shape[3] && broadcasts_to(bias.shape, shape),
            "the bias {} does not fit scores of shape {}", bias, Dims{shape});
  }
  if (inference.has_input(kStarts)) {
    require_shape("position of the first query", inference.input(kStarts), {shape[0]});
    require_type(inference.input(kStarts).element == DataType::Int32, kName, inference.input(kStarts));
  }
  if (inference.has_input(kSinks)) require_shape("sinks", inference.input(kSinks), {shape[1]});
  for (const std::optional<int64_t>& window : {window_before, window_after}) {
    require(window.value_or(0) >= 0 && window.value_or(0) <= kMaxElements, "a window cannot reach {} positions",
            window.value_or(0));
  }
  inference.multiply_adds = checked_multiply(product(shape), keys.shape[3] + values.shape[3]);
  inference.scratch_bytes = shape[3] * sizeof(float);
  shape[3] = values.shape[3];
  inference.add_output(std::move(shape), DataType::Float32);
}

void Attention::trace(Tracing& tracing) const {
  Extents shape = tracing.shape(kQueries);
  shape[3] = tracing.shape(kValues)[3];
  tracing.add_output(std::move(shape));
}

void Attention::run(const Operands& operands) const {
  const Shape& shape = operands.input(kQueries).shape();
  const CacheRows keys = rows(operands, kKeys);
  const CacheRows values = rows(operands, kValues);
  const int64_t sharing = shape[1] / keys.tensor.shape()[1];
  const int64_t value_size = values.tensor.shape()[3];
  auto* scores = reinterpret_cast<float*>(operands.scratch);

  for (int64_t row = 0; row < product(shape, 0, 3); ++row) {
    const int64_t query = row % shape[2];
    const int64_t head = row / shape[2] % shape[1];
    const int64_t batch = row / shape[2] / shape[1];
    const int64_t key_head = row / shape[2] / sharing;
    const float* q = operands.input(kQueries).data<float>() + row * shape[3];
    const float* bias = bias_row(operands, batch, head, query);
    const auto [first, end] = visible(start_of(operands, batch), query, shape[2], keys.tensor.shape()[2]);

    const float sink =
        operands.optional_input(kSinks) != nullptr ? operands.input(kSinks).data<float>()[head] : -INFINITY;
    float largest = sink;
    for (int64_t key = first; key < end; ++key) {
      const float* k = keys.row(key_head, key);
      float score = 0;
      for (int64_t i = 0; i < shape[3]; ++i) score += q[i] * k[i];
      score *= scale;
      if (softcap > 0) score = softcap * std::tanh(score / softcap);
      scores[key] = bias != nullptr ? score + bias[key] : score;
      largest = larger_of(largest, scores[key]);
    }

    const std::span out(operands.output().data<float>() + row * value_size, value_size);
    std::ranges::fill(out, 0.0F);
    float sum = std::exp(sink - largest);
    for (int64_t key = first; key < end; ++key) {
      const float weight = std::exp(scores[key] - largest);
      const float* v = values.row(key_head, key);
      sum += weight;
      for (int64_t i = 0; i < value_size; ++i) out[i] += weight * v[i];
    }
    const std::optional<float> factor = normalizer(largest, sum);
    for (float& value : out) value = factor ? value * *factor : 0;
  }
}

}  // namespace edgewise
