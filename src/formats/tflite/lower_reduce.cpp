// Operators that look along an axis: reductions, normalisations and searches.
#include "formats/tflite/lower.h"
#include "ops/compose.h"
#include "ops/cum_sum.h"
#include "ops/integer_l2_normalize.h"
#include "ops/selection.h"
#include "ops/softmax.h"

namespace edgewise::tflite {
namespace {

int axis_operand(const Lowering& graph) {
  return resolve_axis(graph.integer(graph.input(1)), graph.rank(graph.input(0)));
}

int last_axis(const Lowering& graph) { return resolve_axis(-1, graph.rank(graph.input(0))); }

}  // namespace

void lower_reduce(Lowering& graph, const OperatorView& op, ReduceKind kind) {
  TensorId x = operand(graph, 0);
  const std::vector<int> axes =
      graph.rank(x) == 0 ? std::vector<int>() : resolve_axes(graph.integers(graph.input(1)), graph.rank(x));
  ElementType output = op.result();
  // An extreme is a stored value. So is an int16 sum that keeps its scale, and it wraps as in TensorFlow 2.19.
  const bool plain_sum =
      kind == ReduceKind::Sum && output.element == DataType::Int16 && output == graph.element_type(x);
  if (plain_sum) output.quantization = {};
  if (plain_sum || kind == ReduceKind::Min || kind == ReduceKind::Max) {
    x = reinterpret(graph, x, {graph.element(x), output.quantization});
  }
  const TensorId reduced = graph.add(Reduce{kind, axes}, {x}, output);
  graph.set_output(op.options.keep_dims ? reduced : squeeze(graph, reduced, {axes.begin(), axes.end()}));
}

void lower_arg_extreme(Lowering& graph, const OperatorView& op, bool largest) {
  const int axis = axis_operand(graph);
  graph.set_output(
      squeeze(graph, graph.add(ArgExtreme{axis, largest}, {operand(graph, 0)}, op.index_type("output_type")), {axis}));
}

void lower_softmax(Lowering& graph, const OperatorView& op, bool logarithm) {
  const Softmax softmax{last_axis(graph), logarithm ? 1 : op.options.beta, logarithm};
  graph.set_output(graph.add(softmax, {operand(graph, 0)}, op.result()));
}

void lower_cumsum(Lowering& graph, const OperatorView& op) {
  const CumSum sum{axis_operand(graph), op.options.exclusive, op.options.reverse};
  const TensorId x = graph.input(0);
  if (is_8_bit(graph.element(x)) && is_quantized(current_type(graph, x)))
    return graph.set_output(quantize_steps(graph, graph.add(sum, {steps_of(graph, x)}), x, op.output()));
  graph.set_output(graph.add(sum, {unquantized(graph, x)}));
}

void lower_top_k(Lowering& graph, const OperatorView& op) {
  const TopK top{.axis = last_axis(graph), .count = graph.integer(graph.input(1)), .index_type = op.output(1).element};
  graph.set_outputs(graph.add_many(top, {graph.input(0)}));
}

void lower_unique(Lowering& graph, const OperatorView& op) {
  shape_of_rank(graph, graph.input(0), 1);
  const std::vector<TensorId> results =
      graph.add_many(Unique{.index_type = op.index_type("idx_out_type", 1)}, {graph.input(0)});
  graph.set_outputs({results[0], results[2]});
}

void lower_where(Lowering& graph, const OperatorView&) { graph.set_output(graph.add(NonZero{}, {graph.input(0)})); }

void lower_l2_normalization(Lowering& graph, const OperatorView& op) {
  const TensorId x = operand(graph, 0);
  require_supported(op.options.activation == Activation::None, "a fused activation is not supported here");
  if (is_8_bit(graph.element(x))) return graph.set_output(graph.add(IntegerL2Normalize{}, {x}));
  constexpr double kSmallestNorm = 1e-6;
  const TensorId squares = reduce(graph, ReduceKind::Sum, unary(graph, UnaryKind::Square, x), {-1}, true);
  const TensorId norm = binary_scalar(graph, BinaryKind::Max, unary(graph, UnaryKind::Sqrt, squares), kSmallestNorm);
  graph.set_output(binary(graph, BinaryKind::Div, x, norm));
}

void lower_local_response_normalization(Lowering& graph, const OperatorView& op) {
  const TensorId x = operand(graph, 0);
  const Shape shape = shape_of_rank(graph, x, 4);
  require(op.options.radius >= 0, "the radius is {}", op.options.radius);
  // Sums over neighbouring channels, as an average pool along them.
  const int64_t radius = std::min<int64_t>(op.options.radius, shape[3]);
  const WindowAxis channels{.size = 2 * radius + 1, .pad_before = radius, .pad_after = radius};
  const Pool pool{PoolKind::Average, {WindowAxis{}, channels}, {{0, 0}, {radius, radius}}};
  const TensorId squares = reshape(graph, unary(graph, UnaryKind::Square, x), {product(shape, 0, 3), 1, shape[3], 1});
  TensorId factor = reshape(graph, graph.add(pool, {squares}), shape);
  factor = binary_scalar(graph, BinaryKind::Mul, factor, op.options.alpha * static_cast<double>(channels.size));
  factor = binary_scalar(graph, BinaryKind::Add, factor, op.options.bias);
  graph.set_output(binary(graph, BinaryKind::Mul, x, binary_scalar(graph, BinaryKind::Pow, factor, -op.options.beta)));
}

}  // namespace edgewise::tflite
