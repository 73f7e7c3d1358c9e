// Operators that make, read or change shapes, and those that join, cut and pad.
#include <cmath>

#include "formats/tflite/lower.h"
#include "ops/compose.h"
#include "ops/convert.h"
#include "ops/movement.h"

namespace edgewise::tflite {
namespace {

/// The shape operand, or in old files the options, in which [0] stands for a scalar.
Extents requested_shape(const Lowering& graph, const OperatorView& op) {
  const TensorId operand = graph.optional_input(1);
  if (operand != kNoTensor && graph.rank(operand) == 1 && is_integer(graph.element(operand))) {
    return graph.traced_integers(operand);
  }
  const Shape shape(op.options.dims.begin(), op.options.dims.end());
  return shape == Shape{0} ? Shape() : shape;
}

/// Replaces a -1 by whatever length makes up the count.
Extents complete_shape(Extents shape, const Extents& input) {
  const auto free = std::ranges::find_if(shape, [](Extent length) { return length == -1; });
  if (free == shape.end()) return shape;
  *free = 1;
  require(std::ranges::all_of(shape, [](Extent length) { return length >= 0; }),
          "a shape has more than one free dimension");
  // If both shapes have an empty dimension, the others must still agree.
  const bool both_empty = shape.product() == 0;
  const auto count = [&](Extents dimensions) {
    if (both_empty) std::erase_if(dimensions, [](Extent length) { return length == 0; });
    return dimensions.product();
  };
  *free = count(input) / count(shape);
  return shape;
}

/// Legacy models concatenate tensors of different scales, which TFLite converts in float.
TensorId rescale_part(Lowering& graph, TensorId part, const ElementType& output) {
  const Quantization from = graph.element_type(part).quantization;
  const Quantization& to = output.quantization;
  if (from == to || from.empty() || to.empty() || size_of(output.element) > 2) {
    return reinterpret(graph, part, {graph.element(part), to});
  }
  const float scale = from.scale() * (1 / to.scale());
  TensorId steps =
      binary_scalar(graph, BinaryKind::Mul, cast(graph, unquantized(graph, part), DataType::Float32), scale);
  steps = binary_scalar(graph, BinaryKind::Add, steps, static_cast<float>(-from.zero_point()) * scale);
  return reinterpret(graph, graph.add(Quantize{}, {steps}, {output.element, {{1}, {to.zero_point()}}}), output);
}

Pad paddings(const Lowering& graph, PadMode mode) {
  const std::vector<int64_t> amounts = graph.integers(graph.input(1));
  const int rank = graph.rank(graph.input(0));
  require(std::ssize(amounts) == 2 * rank, "{} paddings do not fit {} dimensions", amounts.size(), rank);
  Pad pad{.mode = mode};
  for (int axis = 0; axis < rank; ++axis) {
    pad.before.push_back(amounts[2 * axis]);
    pad.after.push_back(amounts[2 * axis + 1]);
  }
  return pad;
}

/// Floats accumulate their rounding errors, as in TFLite.
TensorId float_range(Lowering& graph) {
  auto start = static_cast<float>(graph.number(graph.input(0)));
  const auto limit = static_cast<float>(graph.number(graph.input(1)));
  const auto delta = static_cast<float>(graph.number(graph.input(2)));
  const double steps = (limit - start) / delta;
  require(steps >= 0 && steps <= kMaxElements, "cannot count from {} to {} in steps of {}", start, limit, delta);
  Tensor values({DataType::Float32, {static_cast<int64_t>(std::ceil(steps))}});
  for (float& value : values.values<float>()) value = std::exchange(start, start + delta);
  return graph.add_constant(values);
}

}  // namespace

void lower_identity(Lowering& graph, const OperatorView&) { graph.set_output(graph.input(0)); }

void lower_reshape(Lowering& graph, const OperatorView& op) {
  const TensorId x = graph.input(0);
  const Extents shape = complete_shape(requested_shape(graph, op), graph.extents(x));
  graph.set_output(reshape(graph, x, shape, {graph.element(x), op.output().quantization}));
}

void lower_squeeze(Lowering& graph, const OperatorView& op) {
  const TensorId x = graph.input(0);
  if (!op.options.dims.empty()) {
    return graph.set_output(squeeze(graph, x, {op.options.dims.begin(), op.options.dims.end()}));
  }
  Extents shape = graph.extents(x);
  std::erase_if(shape, [](Extent length) { return length == 1; });
  graph.set_output(reshape(graph, x, shape));
}

void lower_expand_dims(Lowering& graph, const OperatorView&) {
  graph.set_output(unsqueeze(graph, graph.input(0), graph.integer(graph.input(1))));
}

void lower_bitcast(Lowering& graph, const OperatorView& op) {
  const TensorId x = graph.input(0);
  const auto from = static_cast<int64_t>(size_of(graph.element(x)));
  const auto to = static_cast<int64_t>(size_of(op.output().element));
  require(op.output().element != DataType::Bool, "bits cannot be read as bool");
  Shape shape = graph.shape(x);
  if (from > to) shape.push_back(from / to);
  if (from < to) {
    require(graph.dimension(x, -1) == to / from, "{} cannot be read as {}", graph.type(x), op.output().element);
    shape.pop_back();
  }
  graph.set_output(graph.add(Reshape{shape}, {x}, op.output()));
}

void lower_shape(Lowering& graph, const OperatorView& op) {
  const Extents shape = graph.extents(graph.input(0));
  graph.set_output(graph.add_extents({op.index_type("out_type"), {std::ssize(shape)}}, shape));
}

void lower_rank(Lowering& graph, const OperatorView&) {
  graph.set_output(graph.add_scalar(graph.rank(graph.input(0)), DataType::Int32));
}

void lower_broadcast_args(Lowering& graph, const OperatorView& op) {
  const Extents shape = broadcast_extents(graph.traced_integers(graph.input(0)), graph.traced_integers(graph.input(1)));
  graph.set_output(graph.add_extents({op.output().element, {std::ssize(shape)}}, shape));
}

void lower_broadcast_to(Lowering& graph, const OperatorView&) {
  graph.set_output(broadcast(graph, graph.input(0), graph.traced_integers(graph.input(1))));
}

void lower_fill(Lowering& graph, const OperatorView&) {
  graph.set_output(broadcast(graph, reshape(graph, graph.input(1), {}), graph.traced_integers(graph.input(0))));
}

void lower_zeros_like(Lowering& graph, const OperatorView& op) {
  const ElementType output = op.output();
  graph.set_output(
      broadcast(graph, graph.add_scalar(output.quantization.zero_point(), output), graph.extents(graph.input(0))));
}

void lower_range(Lowering& graph, const OperatorView&) {
  const DataType element = graph.element(graph.input(0));
  if (element == DataType::Float32) return graph.set_output(float_range(graph));
  require(graph.count(graph.input(0)) == 1 && graph.count(graph.input(1)) == 1,
          "the start and the limit must be scalars");
  const Extent start = graph.traced_integers(graph.input(0)).front();
  const Extent limit = graph.traced_integers(graph.input(1)).front();
  const int64_t delta = graph.integer(graph.input(2));
  const Extent span = delta > 0 ? limit - start : start - limit;
  require(delta != 0 && span >= 0, "cannot count from {} to {} in steps of {}", start, limit, delta);
  const Extent count = span > 0 ? (span - 1) / (delta > 0 ? Extent(delta) : -Extent(delta)) + 1 : Extent();
  require(count <= kMaxElements, "cannot count from {} to {} in steps of {}", start, limit, delta);
  const TensorId offsets =
      binary(graph, BinaryKind::Mul, iota(graph, count, element), reshape(graph, graph.input(2), {}));
  graph.set_output(binary(graph, BinaryKind::Add, offsets, reshape(graph, graph.input(0), {})));
}

void lower_transpose(Lowering& graph, const OperatorView&) {
  const TensorId x = graph.input(0);
  std::vector<int> permutation;
  for (const int64_t axis : graph.integers(graph.input(1))) permutation.push_back(resolve_axis(axis, graph.rank(x)));
  graph.set_output(transpose(graph, x, permutation));
}

void lower_tile(Lowering& graph, const OperatorView&) {
  graph.set_output(tile(graph, graph.input(0), graph.traced_integers(graph.input(1))));
}

void lower_concatenation(Lowering& graph, const OperatorView& op) {
  require_supported(op.options.activation == Activation::None, "a fused activation is not supported here");
  std::vector<TensorId> parts;
  for (const TensorId part : graph.inputs()) {
    parts.push_back(rescale_part(graph, graph.rank(part) == 0 ? reshape(graph, part, {1}) : part, op.output()));
  }
  graph.set_output(concat(graph, parts, op.options.axis));
}

void lower_pack(Lowering& graph, const OperatorView& op) {
  op.check_count("values_count", graph.inputs().size());
  std::vector<TensorId> parts;
  for (const TensorId part : graph.inputs()) {
    parts.push_back(unsqueeze(graph, rescale_part(graph, part, op.output()), op.options.axis));
  }
  graph.set_output(concat(graph, parts, op.options.axis));
}

void lower_unpack(Lowering& graph, const OperatorView& op) {
  op.check_count("num", graph.output_count());
  const int64_t axis = op.options.axis;
  std::vector<TensorId> parts = split(graph, graph.input(0), axis, std::vector<int64_t>(graph.output_count(), 1));
  for (TensorId& part : parts) part = squeeze(graph, part, {axis});
  graph.set_outputs(parts);
}

void lower_split(Lowering& graph, const OperatorView& op) {
  op.check_count("num_splits", graph.output_count());
  const int64_t axis = graph.integer(graph.input(0));
  const auto count = static_cast<int64_t>(graph.output_count());
  require(count > 0, "it has no outputs");
  Extents lengths;
  lengths.assign(count, graph.extent(graph.input(1), axis) / count);
  graph.set_outputs(split(graph, graph.input(1), axis, lengths));
}

void lower_split_v(Lowering& graph, const OperatorView& op) {
  op.check_count("num_splits", graph.output_count());
  const int64_t axis = graph.integer(graph.input(2));
  Extents lengths = graph.traced_integers(graph.input(1));
  if (const auto rest = std::ranges::find_if(lengths, [](Extent length) { return length == -1; });
      rest != lengths.end()) {
    *rest = 0;
    Extent taken;
    for (const Extent length : lengths) taken += std::max<Extent>(length, 0);
    *rest = graph.extent(graph.input(0), axis) - taken;
  }
  graph.set_outputs(split(graph, graph.input(0), axis, lengths));
}

void lower_pad(Lowering& graph, const OperatorView& op) {
  const auto as_output = [&](TensorId id) {
    return id == kNoTensor ? id : reinterpret(graph, id, {graph.element(id), op.output().quantization});
  };
  graph.set_output(
      graph.add(paddings(graph, PadMode::Constant), {as_output(graph.input(0)), as_output(graph.optional_input(2))}));
}

void lower_mirror_pad(Lowering& graph, const OperatorView& op) {
  const PadMode mode = op.mode("mode", 1) == 0 ? PadMode::Reflect : PadMode::Symmetric;
  graph.set_output(graph.add(paddings(graph, mode), {graph.input(0)}));
}

}  // namespace edgewise::tflite
