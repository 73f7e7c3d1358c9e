#include "ops/cache_append.h"

#include "graph/tracing.h"
#include "ops/attention.h"
#include "ops/checks.h"
#include "ops/compose.h"
#include "ops/environment.h"
#include "ops/movement.h"
#include "ops/paged_cache.h"
#include "ops/scatter.h"

namespace edgewise {
namespace {

/// Where the new rows of a head go.
int64_t append_position(const Operands& operands, int64_t head) {
  const Shape& past = operands.input(0).shape();
  return operands.optional_input(2) != nullptr ? operands.input(2).data<int32_t>()[head / past[1]] : past[2];
}

}  // namespace

void CacheAppend::infer(Inference& inference) const {
  const TensorType& past = inference.input(0);
  const TensorType& rows = inference.input(1);
  require_type(past.element == DataType::Float32 && rows.element == DataType::Float32, kName, past);
  require(past.rank() == 4 && rows.rank() == 4 && past.shape[0] == rows.shape[0] && past.shape[1] == rows.shape[1] &&
              past.shape[3] == rows.shape[3],
          "{} cannot be appended to the cache {}", rows, past);
  if (inference.has_input(2)) {
    require_shape("start of the new rows", inference.input(2), {past.shape[0]});
    require_type(inference.input(2).element == DataType::Int32, kName, inference.input(2));
  }
  Shape shape = rows.shape;
  shape[2] = length.value_or(past.shape[2] + rows.shape[2]);
  require(shape[2] >= past.shape[2], "the cache {} cannot shrink to {} positions", past, shape[2]);
  inference.add_output(std::move(shape), DataType::Float32);
}

void CacheAppend::trace(Tracing& tracing) const {
  Extents shape = tracing.shape(1);
  shape[2] = length ? Extent(*length) : tracing.shape(0)[2] + shape[2];
  tracing.add_output(std::move(shape));
}

void CacheAppend::check_starts(const Operands& operands) {
  const Shape& shape = operands.output().shape();
  const int64_t count = operands.input(1).shape()[2];
  for (int64_t head = 0; head < shape[0] * shape[1]; head += shape[1]) {
    const int64_t start = append_position(operands, head);
    if (start < 0 || start + count > shape[2]) {
      fail(ErrorKind::Runtime, "{} positions from {} do not fit a cache of {}", count, start, shape[2]);
    }
  }
}

void CacheAppend::run_heads(const Operands& operands, int64_t first, int64_t end) const {
  const int64_t size = operands.output().shape()[3];
  const int64_t old_count = operands.input(0).shape()[2] * size;
  const int64_t new_count = operands.input(1).shape()[2] * size;
  const int64_t count = operands.output().shape()[2] * size;
  for (int64_t head = first; head < end; ++head) {
    float* out = operands.output().data<float>() + head * count;
    std::fill(std::copy_n(operands.input(0).data<float>() + head * old_count, old_count, out), out + count, 0.0F);
    std::copy_n(operands.input(1).data<float>() + head * new_count, new_count,
                out + append_position(operands, head) * size);
  }
}

void CacheAppend::run(const Operands& operands) const {
  check_starts(operands);
  run_heads(operands, 0, product(operands.output().shape(), 0, 2));
}

TensorId CacheAppend::spell_out(GraphBuilder& builder, const std::vector<TensorId>& inputs) const {
  const int64_t old_length = builder.dimension(inputs[0], 2);
  const Shape shape = builder.shape(inputs[1]);
  const int64_t growth = length.value_or(old_length + shape[2]) - old_length;
  const bool has_starts = inputs.size() > 2;
  if (!has_starts && growth == shape[2]) return concat(builder, inputs, 2);
  const TensorId extended = builder.add(Pad{{0, 0, 0, 0}, {0, 0, growth, 0}}, {inputs[0]});
  const TensorId starts = has_starts ? reshape(builder, inputs[2], {shape[0], 1, 1, 1})
                                     : builder.add_scalar(static_cast<double>(old_length), DataType::Int32);
  const TensorId positions =
      binary(builder, BinaryKind::Add, starts, unsqueeze(builder, iota(builder, shape[2], DataType::Int32), 1));
  return builder.add(ScatterElements{2}, {extended, broadcast(builder, positions, shape), inputs[1]});
}

std::optional<CacheAppend> as_cache_append(const Graph& graph, const Node& node) {
  if (const auto* op = node.op.as<CacheAppend>()) return *op;
  const auto* joining = node.op.as<Concat>();
  const bool fits = joining != nullptr && joining->axis == 2 && node.inputs.size() == 2 &&
                    graph.type(node.output()).rank() == 4 && graph.type(node.output()).element == DataType::Float32;
  return fits ? std::optional(CacheAppend{}) : std::nullopt;
}

bool is_paged_input(const Node& node, size_t index) {
  if (node.op.as<AppendInPlace>() != nullptr) return index == 0;
  const auto* attention = node.op.as<Attention>();
  const bool is_rows = index == Attention::kKeys || index == Attention::kValues;
  return attention != nullptr && is_rows && attention->caches[index - Attention::kKeys].has_value();
}

void AppendInPlace::run(const Operands& operands) const {
  CacheAppend::check_starts(operands);
  PagedCache& pages = operands.environment->cache(cache);
  pages.reserve(operands.output().shape());
  const Tensor& rows = operands.input(1);
  const Shape& shape = rows.shape();
  for (int64_t head = 0; head < shape[0] * shape[1]; ++head) {
    pages.write(head, append_position(operands, head), shape[2], rows.data<float>() + head * shape[2] * shape[3]);
  }
}

}  // namespace edgewise
