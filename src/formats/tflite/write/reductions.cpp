// Operators that look along axes: reductions, normalisations and searches.
#include <cmath>

#include "formats/tflite/write/rows.h"
#include "ops/cum_sum.h"
#include "ops/integer_l2_normalize.h"
#include "ops/normalize.h"
#include "ops/selection.h"
#include "ops/softmax.h"
#include "ops/suppression.h"

namespace edgewise::tflite {
namespace {

std::string_view reduction_name(ReduceKind kind, DataType element) {
  const bool logical = element == DataType::Bool;
  // clang-format off
  switch (kind) {
    case ReduceKind::Sum: return "SUM";
    case ReduceKind::Mean: return "MEAN";
    case ReduceKind::Product: return "REDUCE_PROD";
    case ReduceKind::Min: return logical ? "REDUCE_ALL" : "REDUCE_MIN";
    case ReduceKind::Max: break;
  }
  // clang-format on
  return logical ? "REDUCE_ANY" : "REDUCE_MAX";
}

/// A mean in the steps of the output, times the count. TensorFlow 2.19's reference SUM misreads int8.
TensorId quantized_sum(Translator& graph, TensorId x, const Reduce& op, const TensorType& output) {
  const auto count = static_cast<float>(graph.size(x)) / static_cast<float>(output.size());
  ElementType mean = output;
  mean.quantization.scales[0] /= count;
  const TensorId factor = graph.add_scalar(1, {output.element, {{count}, {0}}});
  return graph.add(Binary{BinaryKind::Mul}, {graph.add(Reduce{ReduceKind::Mean, op.axes}, {x}, mean), factor}, output);
}

/// Reduces the last run of neighbouring axes in a view of three, and leaves any others to the same treatment.
TensorId run_by_run(Translator& graph, TensorId x, Reduce op, const TensorType& output) {
  Shape shape = graph.shape(x);
  const int end = op.axes.back() + 1;
  int first = end;
  for (; !op.axes.empty() && op.axes.back() == first - 1; op.axes.pop_back()) --first;
  x = reshape(graph, x, {product(shape, 0, first), product(shape, first, end), product(shape, end, output.rank())});
  x = graph.add(Reduce{op.kind, {1}}, {x}, op.axes.empty() ? output : graph.type(x));
  std::fill(shape.begin() + first, shape.begin() + end, 1);
  x = reshape(graph, x, shape);
  return op.axes.empty() ? x : graph.add(op, {x}, output);
}

TensorId axis_operand(Translator& graph, int axis) { return graph.add_scalar(axis, DataType::Int32); }

}  // namespace

TensorId write_reduce(Translator& graph, const Node& node, const Reduce& op) {
  const TensorId x = node.input(0);
  const TensorType output = graph.type(node.output());
  if (graph.shape(x) == output.shape) return graph.requantize(x, output);
  if (is_quantized(output) && op.kind == ReduceKind::Sum) return quantized_sum(graph, x, op, output);
  if (output.rank() > kUsualRank) return run_by_run(graph, x, op, output);
  const ElementType written = op.kind == ReduceKind::Mean ? output : graph.type(x);
  require_supported(written.element == graph.element(x), "TFLite's MEAN cannot change the type");
  const TensorId result =
      graph.builtin(reduction_name(op.kind, output.element), {x, graph.parameters({op.axes.begin(), op.axes.end()})},
                    written.with_shape(output.shape), {.keep_dims = true});
  return graph.requantize(result, output);
}

TensorId write_arg_extreme(Translator& graph, const Node& node, const ArgExtreme& op) {
  const TensorType output = graph.type(node.output());
  const TensorId x = node.input(0);
  if (graph.element(x) == DataType::Int64) return int64_arg_extreme(graph, x, op, output);
  if (op.last_of_equals) {
    const int64_t last = graph.dimension(x, op.axis) - 1;
    const TensorId reversed = slice(graph, x, op.axis, last, last + 1, -1);
    const TensorId from_end = graph.add(ArgExtreme{op.axis, op.largest}, {reversed}, output);
    return binary(graph, BinaryKind::Sub, graph.add_scalar(static_cast<double>(last), output), from_end);
  }
  TensorType written = output;
  written.shape.erase(written.shape.begin() + op.axis);
  const TfliteType index = output.element == DataType::Int32 ? TfliteType::Int32 : TfliteType::Int64;
  const TensorId result = graph.builtin(op.largest ? "ARG_MAX" : "ARG_MIN", {x, axis_operand(graph, op.axis)}, written,
                                        {.mode = static_cast<uint8_t>(index)});
  return reshape(graph, result, output.shape);
}

TensorId write_softmax(Translator& graph, const Node& node, const Softmax& op) {
  const TensorType output = graph.type(node.output());
  const TensorId x = node.input(0);
  Softmax simpler = op;
  if (op.axis != output.rank() - 1) {
    simpler.axis = output.rank() - 1;
    return move_axis(graph, graph.add(simpler, {move_axis(graph, x, op.axis, -1)}, output), -1, op.axis);
  }
  require_supported(!is_quantized(output) || output.shape.back() > 1, "TFLite's quantised kernel never gives 1");
  if (output.rank() > kUsualRank) {
    simpler.axis = 1;
    const TensorId rows = reshape(graph, x, {product(output.shape, 0, op.axis), output.shape.back()});
    return reshape(graph, graph.add(simpler, {rows}, output), output.shape);
  }
  if (op.beta != 1 && (op.logarithm || op.beta <= 0)) {
    require_supported(!is_quantized(output), "TFLite's kernel cannot scale its input by {}", op.beta);
    simpler.beta = 1;
    return graph.add(simpler, {binary_scalar(graph, BinaryKind::Mul, x, op.beta)});
  }
  return write_function(graph, node, op.logarithm ? "LOG_SOFTMAX" : "SOFTMAX", {.beta = op.beta});
}

TensorId write_cum_sum(Translator& graph, const Node& node, const CumSum& op) {
  return graph.builtin("CUMSUM", {node.input(0), axis_operand(graph, op.axis)}, graph.type(node.output()),
                       {.exclusive = op.exclusive, .reverse = op.reverse});
}

TensorId write_l2_normalize(Translator& graph, const Node& node, const IntegerL2Normalize&) {
  return graph.builtin("L2_NORMALIZATION", node.inputs, graph.type(node.output()));
}

TensorId decompose_normalize(Translator& graph, const Node& node, const Normalize& op) {
  using enum BinaryKind;
  const Reduce mean{ReduceKind::Mean, op.axes};
  TensorId x = node.input(0);
  if (op.subtract_mean) {
    x = binary(graph, Sub, x, graph.add(mean, {x}));
    // The mean's rounding error, which the deviation of a nearly constant row would magnify. It is far below a step of
    // int8, so a graph that is to be quantised goes without.
    if (graph.goal() == Translator::Goal::Builtins) x = binary(graph, Sub, x, graph.add(mean, {x}));
  }
  const TensorId variance = graph.add(mean, {binary(graph, Mul, x, x)});
  x = binary(graph, Mul, x, unary(graph, UnaryKind::Rsqrt, binary_scalar(graph, Add, variance, op.epsilon)));
  if (node.input(1) != kNoTensor) x = binary(graph, Mul, x, node.input(1));
  return node.input(2) != kNoTensor ? binary(graph, Add, x, node.input(2)) : x;
}

Results write_top_k(Translator& graph, const Node& node, const TopK& op) {
  require_supported(op.largest || !is_quantized(graph.type(node.input(0))), "TFLite's TOPK_V2 finds only the largest");
  // Negation would leave the lowest integer where it is.
  const UnaryKind reversal = is_integer(graph.element(node.input(0))) ? UnaryKind::Not : UnaryKind::Negate;
  const auto turned = [&](TensorId id) { return op.largest ? id : unary(graph, reversal, id); };
  const TensorId x = turned(move_axis(graph, node.input(0), op.axis, -1));
  TensorType values = graph.type(x);
  values.shape.back() = op.count;
  const TensorId count = graph.add_scalar(static_cast<double>(op.count), DataType::Int32);
  const Results found = graph.builtin_many("TOPK_V2", {x, count}, {values, {DataType::Int32, values.shape}});
  return {move_axis(graph, turned(found[0]), -1, op.axis),
          cast(graph, move_axis(graph, found[1], -1, op.axis), op.index_type)};
}

Results write_suppression(Translator& graph, const Node& node, const PaddedNonMaxSuppression& op) {
  const Suppression& rule = op.rule;
  std::vector<TensorType> outputs;
  for (const TensorId id : node.outputs) outputs.push_back(graph.type(id));
  // The kernel suppresses at the threshold too.
  const float overlap = std::clamp(std::nextafter(rule.overlap_threshold, HUGE_VALF), 0.0F, 1.0F);
  return graph.builtin_many(
      "NON_MAX_SUPPRESSION_V5",
      {node.input(0), node.input(1), graph.add_scalar(static_cast<double>(rule.limit), DataType::Int32),
       graph.add_scalar(overlap), graph.add_scalar(rule.score_threshold), graph.add_scalar(rule.soft_sigma)},
      std::move(outputs));
}

}  // namespace edgewise::tflite
