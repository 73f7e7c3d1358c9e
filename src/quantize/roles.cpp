#include "quantize/roles.h"

#include "formats/tflite/writer.h"
#include "ops/convert.h"
#include "ops/pool.h"
#include "ops/resize.h"
#include "passes/matching.h"

namespace edgewise {
namespace {

/// Weights that are quantised for float inputs start again from their real values.
TensorId restore_float_weights(Rewriter& rewriter, const Node& node) {
  bool was_dynamic = false;
  const std::optional<Op> op = edit_layer(node.op, [&](auto& layer) {
    was_dynamic = std::exchange(layer.input_quantization, InputQuantization::None) != InputQuantization::None;
  });
  if (!was_dynamic) return kNoTensor;
  return rewriter.add(*op, {node.input(0), rewriter.add(Dequantize{}, {node.input(1)}), node.input(2)});
}

/// Averages span much less than their input, and only a mean has a scale of its own.
TensorId average_image_by_mean(Rewriter& rewriter, const Node& node) {
  const auto* pool = node.op.as<Pool>();
  if (pool == nullptr || pool->kind != PoolKind::Average || !pool->clamp.is_open()) return kNoTensor;
  Reduce mean{ReduceKind::Mean};
  for (const WindowAxis& axis : pool->window) {
    mean.axes.push_back(static_cast<int>(mean.axes.size()) + 1);
    const bool whole = axis.size == rewriter.dimension(node.input(0), mean.axes.back()) && axis.extent() == axis.size;
    if (!whole || axis.pad_before > 0 || rewriter.dimension(node.output(), mean.axes.back()) > 1) return kNoTensor;
  }
  return rewriter.add(mean, node.inputs);
}

/// A pool keeps its input's range, which need not reach limits that lie to one side of zero.
TensorId clip_after_pool(Rewriter& rewriter, const Node& node) {
  const auto* fused = node.op.as<Pool>();
  if (fused == nullptr || fused->clamp.apply(0.0F) == 0) return kNoTensor;
  Pool pool = *fused;
  const Clamp clamp = std::exchange(pool.clamp, {});
  return unary(rewriter, UnaryKind::Clip, rewriter.add(pool, node.inputs), clamp.min, clamp.max);
}

TensorId multiply_by_reciprocal(Rewriter& rewriter, const Node& node) {
  const auto* op = node.op.as<Binary>();
  if (op == nullptr || op->kind != BinaryKind::Div || !rewriter.is_constant(node.input(1))) return kNoTensor;
  const TensorId factor = unary(rewriter, UnaryKind::Reciprocal, node.input(1));
  return rewriter.add(Binary{BinaryKind::Mul, op->clamp}, {node.input(0), factor});
}

/// The integer node is to round as TFLite's kernel will, whatever the format that it came from.
TensorId round_as_tflite(Rewriter& rewriter, const Node& node) {
  if (node.op.rounding() != Rounding::NearestEven) return kNoTensor;
  return rewriter.add(node.op.with_rounding(Rounding::FixedPoint), node.inputs);
}

}  // namespace

Int8Role role_of(const Graph& graph, const Node& node) {
  const auto is_real = [&](TensorId id) { return id != kNoTensor && graph.type(id).element == DataType::Float32; };
  const Op& op = node.op;
  if (std::ranges::none_of(node.inputs, is_real) && std::ranges::none_of(node.outputs, is_real)) return Int8Role::None;
  const auto is_empty = [&](TensorId id) { return id != kNoTensor && graph.type(id).size() == 0; };
  if (std::ranges::any_of(node.inputs, is_empty)) return Int8Role::Float;
  const Int8Role role = op.int8_role(graph, node);
  if (role == Int8Role::Ranks) return role;
  if (node.outputs.size() != 1 || !is_real(node.output()) || std::ranges::none_of(node.inputs, is_real))
    return Int8Role::Float;
  // TFLite's kernel has only some of the ways to place the samples.
  const auto* resize = op.as<Resize>();
  if (resize != nullptr && role == Int8Role::Mixes &&
      !tflite::interpolates_in_int8(*resize, graph.shape(node.input(0))))
    return Int8Role::Float;
  return role;
}

bool passes_values_on(const Graph& graph, const Node& node) {
  const Int8Role role = role_of(graph, node);
  const auto* function = node.op.as<Unary>();
  return role == Int8Role::Picks || role == Int8Role::Joins ||
         (role == Int8Role::Computes && function != nullptr && function->kind == UnaryKind::Clip);
}

Range telling_inputs(const Node& node) {
  const auto* function = node.op.as<Unary>();
  const float infinity = Range::everything().high;
  if (function == nullptr) return Range::everything();
  // clang-format off
  switch (function->kind) {
    case UnaryKind::HardSwish: return {-3.1F, infinity};
    case UnaryKind::Gelu:
    case UnaryKind::GeluTanh: return {-4.5F, infinity};
    case UnaryKind::Sigmoid: return {-6.5F, 6.5F};  // Half a step from 0 and 1 at 6.24.
    case UnaryKind::Tanh: return {-3.25F, 3.25F};
    default: return Range::everything();
  }
  // clang-format on
}

std::vector<Range> possible_ranges(const Graph& graph) {
  std::vector<Range> ranges(graph.tensors.size(), Range::everything());
  for (const Node& node : graph.nodes) {
    const Int8Role role = role_of(graph, node);
    if (role == Int8Role::None || node.outputs.size() != 1) continue;
    Range& range = ranges[node.output()];
    const auto* reduce = node.op.as<Reduce>();
    if (is_one_of(role, {Int8Role::Mixes, Int8Role::Picks}) ||
        (reduce != nullptr && reduce->kind == ReduceKind::Mean)) {
      range = ranges[node.input(0)];
    }
    const auto limit = [&](float low, float high) { range = {std::min(low, 0.0F), std::max(high, 0.0F)}; };
    edit_as<Conv, TransposedConv, Dense, Binary>(node.op, [&](const auto& op) { limit(op.clamp.min, op.clamp.max); });
    const auto* function = node.op.as<Unary>();
    if (function != nullptr && function->kind == UnaryKind::Clip) limit(function->alpha, function->beta);
  }
  return ranges;
}

void prepare_for_int8(Graph& graph, ConstantFolder& folder) {
  for (auto* rule :
       {restore_float_weights, clip_after_pool, average_image_by_mean, multiply_by_reciprocal, round_as_tflite}) {
    Rewriter::apply(graph, folder, [&](Rewriter& rewriter, const Node& node) {
      return rewriter.element(node.output()) == DataType::Float32 ? rule(rewriter, node) : kNoTensor;
    });
  }
  tflite::decompose(graph, folder);
  remove_dead_nodes(graph);
}

}  // namespace edgewise
