#include "tests/support/random_transformers.h"

#include "ops/attention.h"
#include "ops/block_dense.h"
#include "ops/cache_append.h"
#include "ops/compose.h"

namespace edgewise::testing {
namespace {

/// Hides some keys, in both of the ways that exporters do, and sometimes all those of a query.
TensorId attention_bias(Case& c, Shape shape) {
  for (int axis = 0; axis < 3; ++axis) shape[axis] = c.one_of({shape[axis], int64_t{1}});
  Tensor bias = random_tensor({DataType::Float32, shape}, c.random);
  const float hidden = c.one_of({-INFINITY, std::numeric_limits<float>::lowest()});
  for (int64_t row = 0; row < bias.size(); row += shape[3]) {
    const int64_t first = c.chance(5) ? 0 : c.between(0, shape[3]);
    std::fill_n(bias.data<float>() + row + first, shape[3] - first, hidden);
  }
  return c.input(bias);
}

/// Every block lies on the grid that it will be rounded to, so that no rounding is a near thing.
Tensor on_block_grid(Case& c, int64_t rows, int64_t depth) {
  Tensor values({DataType::Float32, {rows, depth}});
  float step = 0;
  for (int64_t i = 0; i < values.size(); ++i) {
    const bool starts_block = i % depth % kRoundedInputs == 0;
    if (starts_block) step = c.one_of({0.0F, 1.0F / 128, 1.0F / 128, 1.0F / 16, -1.0F / 512});
    values.data<float>()[i] = step * static_cast<float>(starts_block ? 127 : c.between(-127, 127));
  }
  return values;
}

}  // namespace

TensorId float_input(Case& c, const Shape& shape) { return c.input({DataType::Float32, shape}); }

TensorId integer_input(Case& c, int64_t count, int64_t low, int64_t high) {
  Tensor values({DataType::Int32, {count}});
  for (int32_t& value : values.values<int32_t>()) value = static_cast<int32_t>(c.between(low, high));
  return c.input(values);
}

TensorId random_attention(Case& c) {
  const int64_t batch = c.between(1, 2);
  const int64_t key_heads = c.between(1, 2);
  const int64_t heads = key_heads * c.between(1, 3);
  const int64_t queries = c.chance(10) ? c.between(170, 190) : c.one_of({int64_t{1}, c.between(2, 20)});
  const int64_t keys = queries + c.one_of({c.between(0, 20), c.between(100, 280)});
  const int64_t size = queries > 100 ? 5 : c.one_of({int64_t{16}, int64_t{64}, c.between(1, 40)});

  Attention op{.scale = c.real(0.1F, 2), .softcap = c.chance(20) ? c.real(1, 5) : 0};
  if (c.chance(30)) op.window_before = c.between(0, 150);
  if (c.chance()) op.window_after = c.one_of({0, 0, 3});
  op.ends_with_queries = c.chance(30);
  op.undefined_rows = c.one_of({UndefinedRows::Nan, UndefinedRows::ZeroIfMasked, UndefinedRows::Zero});

  const TensorId q = float_input(c, {batch, heads, queries, size});
  if (c.chance(15)) c.spoil_last_input();
  const TensorId k = float_input(c, {batch, key_heads, keys, size});
  const TensorId v = float_input(c, {batch, key_heads, keys, c.chance(70) ? size : c.between(1, 70)});
  const TensorId bias = c.chance(40) ? attention_bias(c, {batch, heads, queries, keys}) : kNoTensor;
  const TensorId starts = c.chance(70) ? integer_input(c, batch, 0, keys - queries) : kNoTensor;
  return c.add(op, {q, k, v, bias, starts, c.chance(20) ? float_input(c, {heads}) : kNoTensor});
}

TensorId random_cache_append(Case& c) {
  const Shape rows{c.between(1, 3), c.between(1, 4), c.between(1, 5), c.between(1, 40)};
  const int64_t past = c.between(0, 300);
  const int64_t length = past + rows[2] + c.between(0, 3);
  const TensorId cache = float_input(c, {rows[0], rows[1], past, rows[3]});
  const TensorId added = float_input(c, rows);
  if (c.chance(30)) return concat(c, {cache, added}, 2);
  return c.add(CacheAppend{length}, {cache, added, integer_input(c, rows[0], 0, length - rows[2])});
}

TensorId random_block_dense(Case& c) {
  BlockDense op{c.one_of({2, 4, 8}), c.one_of({16, 32, 64, 128})};
  if (c.chance()) op = {4, c.one_of({32, 64, 128}), true};
  const int64_t rows = c.chance(5) ? 200 : c.one_of({int64_t{1}, c.between(2, 30)});
  const int64_t depth = c.chance() ? op.block * c.between(1, 3) : c.between(1, 200);
  const Shape blocks{rows < 100 && c.chance(20) ? c.between(250, 300) : c.between(1, 70),
                     (depth + op.block - 1) / op.block};

  const TensorId x = c.input(on_block_grid(c, rows, depth));
  const TensorId codes = c.constant({DataType::UInt8, {blocks[0], blocks[1] * op.block * op.bits / 8}});
  const TensorId scales = c.constant({DataType::Float32, blocks});
  const TensorId zero_points = c.chance() ? c.constant({DataType::Float32, blocks}) : kNoTensor;
  const TensorId bias = c.chance() ? c.constant({DataType::Float32, {blocks[0]}}) : kNoTensor;
  const TensorId y = c.add(op, {x, codes, scales, zero_points, bias});
  return c.chance() ? binary(c, BinaryKind::Add, y, float_input(c, c.shape(y))) : y;
}

}  // namespace edgewise::testing
