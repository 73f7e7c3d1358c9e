// Reading and writing by index. TFLite's kernels take no negative index, and TFLite Micro's no int64.
#include "formats/tflite/write/rows.h"
#include "ops/gather.h"
#include "ops/scatter.h"

namespace edgewise::tflite {
namespace {

/// As int32, and counting from the start. `lengths` has one entry, or one for each position of the last axis.
TensorId plain_indices(Translator& graph, TensorId indices, const Shape& lengths) {
  indices = cast(graph, indices, DataType::Int32);
  if (graph.trusts_indices() && !graph.is_constant(indices)) return indices;
  const TensorId limits =
      reshape(graph, graph.parameters(lengths), lengths.size() > 1 ? Shape{std::ssize(lengths)} : Shape{});
  const TensorId negative = cast(graph, binary_scalar(graph, BinaryKind::Less, indices, 0), DataType::Int32);
  return binary(graph, BinaryKind::Add, indices, binary(graph, BinaryKind::Mul, negative, limits));
}

/// 0, 1, 2 and so on, in this shape.
TensorId positions_in(Translator& graph, const Shape& shape) {
  return reshape(graph, iota(graph, product(shape), DataType::Int32), shape);
}

/// The place in the flattened data that each index of a GatherElements or ScatterElements means.
TensorId element_offsets(Translator& graph, const Shape& data, TensorId indices, int axis) {
  Slice corner;
  for (const int64_t length : graph.shape(indices)) corner.axes.push_back({0, length});
  corner.axes[axis].length = 1;
  const TensorId starts = graph.add(corner, {positions_in(graph, data)});
  const auto stride = static_cast<double>(strides_of(data)[axis]);
  const TensorId steps = binary_scalar(graph, BinaryKind::Mul, plain_indices(graph, indices, {data[axis]}), stride);
  return binary(graph, BinaryKind::Add, steps, starts);
}

TensorId flattened(Translator& graph, TensorId x) { return reshape(graph, x, {graph.size(x)}); }

/// With constant indices, each result is known to be a certain one of the data or of the updates.
TensorId replace_by_gathering(Translator& graph, const Node& node) {
  const TensorId data = node.input(0);
  const TensorId updates = node.input(2);
  const auto first_update = static_cast<double>(graph.size(data));
  const TensorId numbers =
      binary_scalar(graph, BinaryKind::Add, positions_in(graph, graph.shape(updates)), first_update);
  const TensorId sources = graph.add(node.op, {positions_in(graph, graph.shape(data)), node.input(1), numbers});
  return graph.add(Gather{}, {concat(graph, {flattened(graph, data), flattened(graph, updates)}, 0), sources});
}

}  // namespace

TensorId write_gather(Translator& graph, const Node& node, const Gather& op) {
  const TensorType output = graph.type(node.output());
  const TensorId data = node.input(0);
  if (op.batch_axes == 0 && graph.is_constant(node.input(1)) && graph.size(node.input(1)) == 1) {
    const auto index = static_cast<int64_t>(*graph.scalar_value(node.input(1)));
    const int64_t start = index < 0 ? index + graph.dimension(data, op.axis) : index;
    return graph.add(Reshape{output.shape}, {slice(graph, data, op.axis, start, 1)}, output);
  }
  const TensorId indices = plain_indices(graph, node.input(1), {graph.dimension(data, op.axis)});
  return graph.builtin("GATHER", {data, indices}, output, {.axis = op.axis, .batch_axis = op.batch_axes});
}

TensorId write_gather_elements(Translator& graph, const Node& node, const GatherElements& op) {
  const TensorId offsets = element_offsets(graph, graph.shape(node.input(0)), node.input(1), op.axis);
  return graph.builtin("GATHER", {flattened(graph, node.input(0)), offsets}, graph.type(node.output()));
}

TensorId write_gather_nd(Translator& graph, const Node& node, const GatherNd& op) {
  TensorId data = node.input(0);
  const Shape shape = graph.shape(data);
  const auto indexed = shape.begin() + op.batch_axes;
  TensorId indices = plain_indices(graph, node.input(1), {indexed, indexed + graph.dimension(node.input(1), -1)});
  if (op.batch_axes > 0) {  // The batch becomes one more coordinate.
    Shape merged(indexed - 1, shape.end());
    merged.front() = product(shape, 0, op.batch_axes);
    data = reshape(graph, data, merged);
    Shape batches(shape.begin(), indexed);
    batches.resize(graph.rank(indices), 1);
    Shape column = graph.shape(indices);
    column.back() = 1;
    indices = concat(graph, {broadcast(graph, positions_in(graph, batches), column), indices}, -1);
  }
  return graph.builtin("GATHER_ND", {data, indices}, graph.type(node.output()));
}

TensorId write_scatter_nd(Translator& graph, const Node& node, const ScatterNd& op) {
  const TensorType output = graph.type(node.output());
  if (graph.size(node.input(2)) == 0) return node.input(0);
  if (op.kind == ScatterKind::Replace && graph.is_constant(node.input(1))) return replace_by_gathering(graph, node);
  require_supported(op.kind == ScatterKind::Replace || op.kind == ScatterKind::Add, "TFLite's SCATTER_ND only adds");
  const int64_t depth = graph.dimension(node.input(1), -1);
  require_supported(depth > 0, "its indices are empty");
  const int64_t count = graph.size(node.input(1)) / depth;
  const TensorId indices = reshape(
      graph, plain_indices(graph, node.input(1), {output.shape.begin(), output.shape.begin() + depth}), {count, depth});
  Shape rows(output.shape.begin() + depth, output.shape.end());
  rows.insert(rows.begin(), count);
  const TensorId updates = reshape(graph, node.input(2), rows);
  const auto summed = [&](TensorId values, const Shape& shape) {
    return graph.builtin("SCATTER_ND", {indices, values, graph.parameters(shape)}, {graph.element(values), shape});
  };
  if (op.kind == ScatterKind::Add) return binary(graph, BinaryKind::Add, node.input(0), summed(updates, output.shape));

  // Of several updates to one place the last must win, so the others are first made zero.
  require_supported(count <= 4096, "TFLite's SCATTER_ND only adds, and {} updates are too many to sort out", count);
  const TensorId order = iota(graph, count, DataType::Int32);
  const TensorId same = binary(graph, BinaryKind::Equal, unsqueeze(graph, indices, 1), indices);
  const TensorId later = binary(graph, BinaryKind::Less, unsqueeze(graph, order, 1), order);
  const TensorId clashes = binary(graph, BinaryKind::And, reduce(graph, ReduceKind::Min, same, {2}, false), later);
  Shape column(rows.size(), 1);
  column.front() = count;
  const TensorId loses = reshape(graph, reduce(graph, ReduceKind::Max, clashes, {1}, false), column);
  const TensorId winners = graph.add(Select{}, {loses, graph.add_scalar(0, graph.element(updates)), updates});
  Shape places(output.shape.begin(), output.shape.begin() + depth);
  const TensorId hits = summed(broadcast(graph, graph.add_scalar(1, DataType::Int32), {count}), places);
  places.resize(output.rank(), 1);
  const TensorId is_hit = reshape(graph, binary_scalar(graph, BinaryKind::Greater, hits, 0), places);
  return graph.add(Select{}, {is_hit, summed(winners, output.shape), node.input(0)});
}

TensorId write_scatter_elements(Translator& graph, const Node& node, const ScatterElements& op) {
  const Shape shape = graph.shape(node.input(0));
  const TensorId offsets = unsqueeze(graph, flattened(graph, element_offsets(graph, shape, node.input(1), op.axis)), 1);
  const std::vector<TensorId> inputs{flattened(graph, node.input(0)), offsets, flattened(graph, node.input(2))};
  return reshape(graph, graph.add(ScatterNd{op.kind}, inputs), shape);
}

}  // namespace edgewise::tflite
