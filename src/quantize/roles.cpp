#include "quantize/roles.h"

#include "formats/tflite/writer.h"
#include "ops/convert.h"
#include "ops/gather.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "ops/resize.h"
#include "ops/scatter.h"
#include "ops/softmax.h"
#include "passes/matching.h"

namespace edgewise {
namespace {

Role role_of(const Unary& op) {
  using enum UnaryKind;
  constexpr UnaryKind kHaveKernels[] = {Abs,  Negate,    Square, Rsqrt,     Exp,     Log,  Tanh,
                                        Clip, LeakyRelu, Elu,    HardSwish, Sigmoid, Gelu, GeluTanh};
  return std::ranges::count(kHaveKernels, op.kind) > 0 ? Role::Computes : Role::Float;
}

Role role_of(const Binary& op) {
  using enum BinaryKind;
  if (op.kind == Min || op.kind == Max) return Role::Joins;
  return op.kind <= Mul || op.kind == SquaredDifference || op.kind == PRelu ? Role::Computes : Role::Float;
}

Role role_of_layer(const Graph& graph, const Node& node) {
  const bool constant =
      graph.is_constant(node.input(1)) && (node.input(2) == kNoTensor || graph.is_constant(node.input(2)));
  return constant && graph.type(node.input(1)).rank() <= 4 ? Role::Layer : Role::Float;
}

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
  Rounding before = Rounding::FixedPoint;
  const std::optional<Op> op =
      edit_as<Conv, TransposedConv, Dense, MatMul, Unary, Binary, Pool, Reduce, Resize, Softmax>(
          node.op, [&](auto& attributes) { before = std::exchange(attributes.rounding, Rounding::FixedPoint); });
  return before == Rounding::NearestEven ? rewriter.add(*op, node.inputs) : kNoTensor;
}

}  // namespace

Role role_of(const Graph& graph, const Node& node) {
  const auto is_real = [&](TensorId id) { return id != kNoTensor && graph.type(id).element == DataType::Float32; };
  const Op& op = node.op;
  if (std::ranges::none_of(node.inputs, is_real) && std::ranges::none_of(node.outputs, is_real)) return Role::None;
  const auto is_empty = [&](TensorId id) { return id != kNoTensor && graph.type(id).size() == 0; };
  if (std::ranges::any_of(node.inputs, is_empty)) return Role::Float;
  if (op.as<ArgExtreme>()) return Role::Ranks;
  if (node.outputs.size() != 1 || !is_real(node.output()) || std::ranges::none_of(node.inputs, is_real))
    return Role::Float;
  if (op.as<Conv>() || op.as<TransposedConv>() || op.as<Dense>()) return role_of_layer(graph, node);
  if (const auto* function = op.as<Unary>()) return role_of(*function);
  if (const auto* function = op.as<Binary>()) return role_of(*function);
  if (const auto* pool = op.as<Pool>()) {
    return pool->kind == PoolKind::Max ? Role::Picks : pool->window.size() == 2 ? Role::Mixes : Role::Float;
  }
  if (const auto* resize = op.as<Resize>()) {
    if (resize->interpolation == Interpolation::Nearest) return Role::Picks;
    return tflite::interpolates_in_int8(*resize, graph.shape(node.input(0))) ? Role::Mixes : Role::Float;
  }
  if (const auto* reduce = op.as<Reduce>()) {
    return reduce->kind <= ReduceKind::Mean      ? Role::Computes
           : reduce->kind == ReduceKind::Product ? Role::Float
                                                 : Role::Picks;
  }
  if (const auto* scatter = op.as<ScatterNd>()) {
    return scatter->kind == ScatterKind::Replace && graph.is_constant(node.input(1)) ? Role::Joins : Role::Float;
  }
  if (op.as<MatMul>() || op.as<Softmax>()) return Role::Computes;
  if (op.as<Concat>() || op.as<Select>() || (op.as<Pad>() && node.input(1) != kNoTensor)) return Role::Joins;
  const bool moves = op.as<Reshape>() || op.as<Transpose>() || op.as<Slice>() || op.as<Broadcast>() || op.as<Pad>() ||
                     op.as<Gather>() || op.as<GatherElements>() || op.as<GatherNd>();
  return moves ? Role::Picks : Role::Float;
}

bool passes_values_on(const Graph& graph, const Node& node) {
  const Role role = role_of(graph, node);
  const auto* function = node.op.as<Unary>();
  return role == Role::Picks || role == Role::Joins ||
         (role == Role::Computes && function != nullptr && function->kind == UnaryKind::Clip);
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
