#include "ops/linear_attention.h"

#include <algorithm>

#include "base/checked.h"
#include "ops/checks.h"

namespace edgewise {
namespace {

enum LinearAttentionInput : size_t { kQueries, kKeys, kValues, kFirstState, kDecay, kRate };

/// One head's state.
struct Memory {
  float* values;
  int64_t rows;
  int64_t columns;

  void decay(const float* factors) const {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) values[row * columns + column] *= factors[row];
    }
  }

  void recall(const float* key, float* result) const {
    std::fill_n(result, columns, 0.0F);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) result[column] += key[row] * values[row * columns + column];
    }
  }

  void remember(const float* key, const float* update) const {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) values[row * columns + column] += key[row] * update[column];
    }
  }
};

}  // namespace

void LinearAttention::infer(Inference& inference) const {
  for (size_t i = 0; i < inference.input_count(); ++i) {
    if (inference.has_input(i))
      require_type(inference.input(i).element == DataType::Float32, kName, inference.input(i));
  }
  const Shape& queries = inference.input(kQueries).shape;
  const Shape& values = inference.input(kValues).shape;
  require(queries.size() == 4 && values.size() == 4 && values[2] > 0 && queries[2] % values[2] == 0,
          "queries of shape {} do not fit values of shape {}", Dims{queries}, Dims{values});
  const int64_t batch = queries[0];
  const int64_t tokens = queries[1];
  const int64_t heads = values[2];
  const Shape keys{batch, tokens, heads, queries[3]};
  const Shape state{batch, heads, queries[3], values[3]};
  require_shape("keys", inference.input(kKeys), keys);
  require_shape("values", inference.input(kValues), {batch, tokens, heads, values[3]});
  require_shape("state", inference.input(kFirstState), state);
  if (inference.has_input(kDecay)) require_shape("decay", inference.input(kDecay), keys);
  if (inference.has_input(kRate)) require_shape("rate", inference.input(kRate), {batch, tokens, heads});

  inference.add_output({batch, tokens, queries[2], values[3]}, DataType::Float32);
  inference.add_output(state, DataType::Float32);
  if (gives_every_state) inference.add_output({batch, tokens, heads, queries[3], values[3]}, DataType::Float32);
  inference.scratch_bytes = values[3] * sizeof(float);
  const int64_t products_per_state = queries[2] / heads + (inference.has_input(kRate) ? 2 : 1);
  inference.multiply_adds = checked_multiply(checked_multiply(product(state), tokens), products_per_state);
}

void LinearAttention::run(const Operands& operands) const {
  const Shape& shape = operands.input(kKeys).shape();
  const int64_t tokens = shape[1];
  const int64_t heads = shape[2];
  const int64_t key_size = shape[3];
  const int64_t value_size = operands.input(kValues).shape()[3];
  const int64_t state_size = key_size * value_size;
  const int64_t queries_per_head = operands.input(kQueries).shape()[2] / heads;
  const Tensor* decay = operands.optional_input(kDecay);
  const Tensor* rate = operands.optional_input(kRate);
  auto* correction = reinterpret_cast<float*>(operands.scratch);
  auto* states = operands.output(1).data<float>();
  std::ranges::copy(operands.input(kFirstState).values<float>(), states);

  // A step is one head's share of one token.
  for (int64_t step = 0; step < shape[0] * tokens * heads; ++step) {
    const Memory memory{states + (step / (tokens * heads) * heads + step % heads) * state_size, key_size, value_size};
    const float* key = operands.input(kKeys).data<float>() + step * key_size;
    const float* update = operands.input(kValues).data<float>() + step * value_size;
    if (decay != nullptr) memory.decay(decay->data<float>() + step * key_size);
    if (rate != nullptr) {
      memory.recall(key, correction);
      for (int64_t i = 0; i < value_size; ++i) correction[i] = rate->data<float>()[step] * (update[i] - correction[i]);
      update = correction;
    }
    memory.remember(key, update);
    for (int64_t query = step * queries_per_head; query < (step + 1) * queries_per_head; ++query) {
      memory.recall(operands.input(kQueries).data<float>() + query * key_size,
                    operands.output().data<float>() + query * value_size);
    }
    if (gives_every_state) std::copy_n(memory.values, state_size, operands.output(2).data<float>() + step * state_size);
  }
}

}  // namespace edgewise
