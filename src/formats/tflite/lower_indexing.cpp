// Operators that read or write by index.
#include <limits>

#include "formats/tflite/lower.h"
#include "ops/compose.h"
#include "ops/gather.h"
#include "ops/hash_projection.h"

namespace edgewise::tflite {
namespace {

/// In TFLite a negative index is out of range.
constexpr Gather kLookup{.wraps = false};

TensorId indices_operand(Lowering& graph, size_t index) {
  const TensorId id = unquantized(graph, graph.input(index));
  return size_of(graph.element(id)) < 4 ? cast(graph, id, DataType::Int32) : id;
}

/// A vector, shaped to broadcast along the first axis of a tensor of this rank.
TensorId as_column(Lowering& graph, TensorId vector, int rank) {
  Extents shape = {graph.count(vector)};
  shape.resize(std::max(rank, 1), 1);
  return reshape(graph, vector, shape);
}

/// What a segment without members holds.
double neutral_value(ScatterKind kind, DataType element) {
  const double largest =
      element == DataType::Float32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  return kind == ScatterKind::Mul ? 1 : kind == ScatterKind::Min ? largest : kind == ScatterKind::Max ? -largest : 0;
}

/// Combines the slices of `data` that have the same id. Those with a negative id go to a spare last row and are lost.
TensorId combine_segments(Lowering& graph, ScatterKind kind, TensorId data, TensorId ids, int64_t count) {
  require(count >= 0 && count < kMaxElements && graph.rank(ids) <= graph.rank(data), "{} segments of {} do not fit {}",
          count, graph.type(ids), graph.type(data));
  TensorType type = graph.type(data);
  type.shape.erase(type.shape.begin(), type.shape.begin() + graph.rank(ids));
  type.shape.insert(type.shape.begin(), count + 1);
  const TensorId rows = unsqueeze(graph, binary_scalar(graph, BinaryKind::Max, ids, -1), -1);
  const TensorId start = filled_with(graph, neutral_value(kind, type.element), type);
  return slice(graph, graph.add(ScatterNd{kind}, {start, rows, data}), 0, 0, count);
}

/// `diagonal` [..., N] where the row equals the column, and `rest` elsewhere.
TensorId overlay_diagonal(Lowering& graph, TensorId diagonal, TensorId rest, int64_t rows, int64_t columns) {
  const TensorId on_diagonal = binary(graph, BinaryKind::Equal, iota_along(graph, 0, 2, rows, DataType::Int32),
                                      iota(graph, columns, DataType::Int32));
  const TensorId values = unsqueeze(graph, unquantized(graph, diagonal), rows <= columns ? -1 : -2);
  return graph.add(Select{}, {on_diagonal, values, unquantized(graph, rest)});
}

}  // namespace

void lower_gather(Lowering& graph, const OperatorView& op) {
  const TensorId indices = indices_operand(graph, 1);
  const int32_t batch_axes = op.options.batch_axis;
  const Gather gather{resolve_axis(op.options.axis, graph.rank(graph.input(0))),
                      batch_axes < 0 ? batch_axes + graph.rank(indices) : batch_axes, /*wraps=*/false};
  graph.set_output(graph.add(gather, {graph.input(0), indices}));
}

void lower_gather_nd(Lowering& graph, const OperatorView&) {
  graph.set_output(graph.add(GatherNd{.wraps = false}, {graph.input(0), indices_operand(graph, 1)}));
}

void lower_embedding_lookup(Lowering& graph, const OperatorView& op) {
  const TensorId ids = indices_operand(graph, 0);
  const TensorType table = graph.type(graph.input(1));
  if (!is_8_bit(table.element) || op.result().element != DataType::Float32) {
    const TensorId rows = graph.add(kLookup, {graph.input(1), ids});
    return graph.set_output(op.output().element == DataType::Float32 ? as_float(graph, rows) : rows);
  }
  // Only the rows that are looked up are dequantised. They are symmetric int8, as hybrid weights are.
  const TensorId stored = graph.add(kLookup, {reinterpret(graph, graph.input(1), DataType::Int8), ids});
  const std::vector<double> scales(table.quantization.scales.begin(), table.quantization.scales.end());
  require_supported(!scales.empty() && table.quantization.axis == 0, "a table needs one scale, or one per row");
  TensorId scale = graph.add_numbers({DataType::Float32, {std::ssize(scales)}}, scales);
  if (scales.size() > 1) scale = as_column(graph, graph.add(Gather{}, {scale, ids}), table.rank());
  graph.set_output(binary(graph, BinaryKind::Mul, cast(graph, stored, DataType::Float32), scale));
}

void lower_embedding_lookup_sparse(Lowering& graph, const OperatorView& op) {
  enum Combiner { kSum, kMean, kRootSumOfSquares };
  // Each id has a weight, and coordinates of which all but the last say which result it adds to.
  Shape results = graph.integers(graph.input(2));
  require(!results.empty(), "the dense shape is empty");
  results.pop_back();
  const TensorId places = slice(graph, graph.input(1), 1, 0, std::ssize(results));
  const auto sum_up = [&](TensorId rows) {
    TensorType type = graph.type(rows);
    type.shape.erase(type.shape.begin());
    type.shape.insert(type.shape.begin(), results.begin(), results.end());
    return graph.add(ScatterNd{.kind = ScatterKind::Add, .wraps = false}, {filled_with(graph, 0, type), places, rows});
  };
  const TensorId rows = graph.add(kLookup, {graph.input(4), graph.input(0)});
  const TensorId weights = as_column(graph, graph.input(3), graph.rank(rows));
  const TensorId sums = sum_up(binary(graph, BinaryKind::Mul, rows, weights));
  if (op.mode("combiner", kRootSumOfSquares) == kSum) return graph.set_output(sums);
  const TensorId total = op.options.mode == kMean
                             ? sum_up(weights)
                             : unary(graph, UnaryKind::Sqrt, sum_up(unary(graph, UnaryKind::Square, weights)));
  const TensorId is_empty = binary_scalar(graph, BinaryKind::Equal, total, 0);
  graph.set_output(graph.add(Select{}, {is_empty, sums, binary(graph, BinaryKind::Div, sums, total)}));
}

void lower_hashtable_lookup(Lowering& graph, const OperatorView&) {
  const TensorId values = unquantized(graph, graph.input(2));
  const TensorId matches = binary(graph, BinaryKind::Equal, as_column(graph, graph.input(0), 2), graph.input(1));
  const TensorId rows = squeeze(graph, graph.add(ArgExtreme{1}, {cast(graph, matches, DataType::UInt8)}), {1});
  const TensorId hits = reduce(graph, ReduceKind::Max, matches, {1}, false);
  const TensorId found =
      graph.add(Select{}, {as_column(graph, hits, graph.rank(values)), graph.add(Gather{}, {values, rows}),
                           graph.add_scalar(0, graph.element(values))});
  graph.set_outputs({found, cast(graph, hits, DataType::UInt8)});
}

void lower_lsh_projection(Lowering& graph, const OperatorView& op) {
  constexpr uint8_t kSparse = 1, kDense = 2;
  const TensorId bits = graph.add(HashProjection{}, graph.inputs());
  if (op.mode("type", kDense) != kSparse) return graph.set_output(reshape(graph, bits, {graph.size(bits)}));
  // Each function's bits become one number, in a range of that function's own.
  const int64_t width = graph.dimension(bits, 1);
  require(width <= 32, "a hash cannot have {} bits", width);
  std::vector<int64_t> powers;
  for (int64_t bit = width; bit-- > 0;) powers.push_back(int64_t{1} << bit);
  const TensorId terms = binary(graph, BinaryKind::Mul, bits, graph.add_integers({DataType::Int32, {width}}, powers));
  const TensorId ranges = binary_scalar(
      graph, BinaryKind::ShiftLeft, iota(graph, graph.dimension(bits, 0), DataType::Int32), static_cast<double>(width));
  graph.set_output(binary(graph, BinaryKind::Add, reduce(graph, ReduceKind::Sum, terms, {1}, false), ranges));
}

void lower_scatter_nd(Lowering& graph, const OperatorView&) {
  const TensorId updates = unquantized(graph, graph.input(1));
  const TensorId zeros = filled_with(graph, 0, {graph.element(updates), graph.integers(graph.input(2))});
  graph.set_output(
      graph.add(ScatterNd{.kind = ScatterKind::Add, .wraps = false}, {zeros, indices_operand(graph, 0), updates}));
}

void lower_sparse_to_dense(Lowering& graph, const OperatorView&) {
  TensorId indices = indices_operand(graph, 0);
  if (graph.rank(indices) < 2) indices = as_column(graph, indices, 2);
  const TensorId values = broadcast(graph, unquantized(graph, graph.input(2)), {graph.dimension(indices, 0)});
  const TensorId fallback = reshape(graph, unquantized(graph, graph.input(3)), {});
  graph.set_output(graph.add(ScatterNd{.wraps = false},
                             {broadcast(graph, fallback, graph.integers(graph.input(1))), indices, values}));
}

void lower_segment_sum(Lowering& graph, const OperatorView&) {
  const std::vector<int64_t> ids = graph.integers(graph.input(1));
  const int64_t count = ids.empty() ? 0 : std::min(std::ranges::max(ids), kMaxElements) + 1;
  graph.set_output(combine_segments(graph, ScatterKind::Add, graph.input(0), graph.input(1), count));
}

void lower_unsorted_segment(Lowering& graph, const OperatorView&, ScatterKind kind) {
  graph.set_output(combine_segments(graph, kind, graph.input(0), graph.input(1), graph.integer(graph.input(2))));
}

void lower_one_hot(Lowering& graph, const OperatorView& op) {
  const TensorId indices = unsqueeze(graph, indices_operand(graph, 0), op.options.axis);
  const int rank = graph.rank(indices);
  const TensorId classes = iota_along(graph, resolve_axis(op.options.axis, rank), rank, graph.integer(graph.input(1)),
                                      graph.element(indices));
  const auto value = [&](size_t index) { return reshape(graph, unquantized(graph, graph.input(index)), {}); };
  graph.set_output(graph.add(Select{}, {binary(graph, BinaryKind::Equal, indices, classes), value(2), value(3)}));
}

void lower_matrix_diag(Lowering& graph, const OperatorView&) {
  const TensorId diagonal = graph.input(0);
  const int64_t size = graph.dimension(diagonal, -1);
  graph.set_output(overlay_diagonal(graph, diagonal, graph.add_scalar(0, graph.element(diagonal)), size, size));
}

void lower_matrix_set_diag(Lowering& graph, const OperatorView&) {
  const TensorId x = graph.input(0);
  graph.set_output(overlay_diagonal(graph, graph.input(1), x, graph.dimension(x, -2), graph.dimension(x, -1)));
}

}  // namespace edgewise::tflite
