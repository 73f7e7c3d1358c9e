// Operators that treat each element by itself.
#include <cmath>
#include <limits>

#include "formats/tflite/lower.h"
#include "ops/compose.h"
#include "ops/convert.h"
#include "ops/movement.h"

namespace edgewise::tflite {
namespace {

void apply(Lowering& graph, const OperatorView& op, const Unary& function) {
  graph.set_output(graph.add(function, {operand(graph, 0)}, op.result()));
}

/// These work on stored values, whatever those stand for.
bool ignores_scales(BinaryKind kind) {
  using enum BinaryKind;
  return kind == Min || kind == Max || kind == FloorDiv || kind == FloorMod || kind == Xor || kind == ShiftRight;
}

void select(Lowering& graph, const OperatorView& op, TensorId condition) {
  const auto choice = [&](size_t index) { return reinterpret(graph, graph.input(index), op.output()); };
  graph.set_output(graph.add(Select{}, {condition, choice(1), choice(2)}));
}

}  // namespace

void lower_unary(Lowering& graph, const OperatorView& op, UnaryKind kind) { apply(graph, op, {kind}); }

void lower_relu(Lowering& graph, const OperatorView& op, Activation kind) {
  const float top = kind == Activation::Relu ? std::numeric_limits<float>::infinity() : 6;
  apply(graph, op, kind == Activation::ReluN1To1 ? Unary{UnaryKind::Clip, -1, 1} : Unary{UnaryKind::Clip, 0, top});
}

void lower_relu_0_to_1(Lowering& graph, const OperatorView& op) { apply(graph, op, {UnaryKind::Clip, 0, 1}); }

void lower_leaky_relu(Lowering& graph, const OperatorView& op) {
  apply(graph, op, {UnaryKind::LeakyRelu, op.options.alpha});
}

void lower_elu(Lowering& graph, const OperatorView& op) { apply(graph, op, {UnaryKind::Elu, 1}); }

void lower_gelu(Lowering& graph, const OperatorView& op) {
  apply(graph, op, {op.options.approximate ? UnaryKind::GeluTanh : UnaryKind::Gelu});
}

void lower_binary(Lowering& graph, const OperatorView& op, BinaryKind kind) {
  std::vector<TensorId> operands = {operand(graph, 0), operand(graph, 1)};
  ElementType output = op.result();
  if (ignores_scales(kind)) {
    // A minimum or maximum keeps its scale, so that it can still be seen as a clamp.
    if (kind != BinaryKind::Min && kind != BinaryKind::Max) output = output.element;
    for (TensorId& id : operands) id = reinterpret(graph, id, {graph.element(id), output.quantization});
  }
  graph.set_output(graph.add(Binary{kind, op.clamp()}, operands, output));
}

void lower_add_n(Lowering& graph, const OperatorView& op) {
  const TensorId first = operand(graph, 0);
  const bool quantized = is_8_bit(graph.element(first)) && is_quantized(current_type(graph, first));
  TensorId sum = quantized ? steps_of(graph, first) : first;
  for (size_t i = 1; i < graph.inputs().size(); ++i) {
    const TensorId term = operand(graph, i);
    require_supported(!quantized || graph.element_type(term) == graph.element_type(first),
                      "terms with different scales are not supported");
    sum = binary(graph, BinaryKind::Add, sum, quantized ? steps_of(graph, term) : term);
  }
  graph.set_output(quantized ? quantize_steps(graph, sum, first, op.output()) : sum);
}

void lower_select(Lowering& graph, const OperatorView& op) {
  // In this first version, a vector of conditions chooses along the first axis.
  Extents shape = graph.extents(graph.input(0));
  if (shape.size() == 1) shape.resize(std::max(graph.rank(graph.input(1)), 1), 1);
  select(graph, op, reshape(graph, graph.input(0), shape));
}

void lower_select_v2(Lowering& graph, const OperatorView& op) { select(graph, op, graph.input(0)); }

void lower_cast(Lowering& graph, const OperatorView& op) {
  TensorId x = unquantized(graph, graph.input(0));
  const DataType target = op.output().element;
  const Extents shape = graph.extents(x);
  if (graph.element(x) == DataType::Complex64 && target != DataType::Complex64) x = complex_part(graph, x, 0);
  if (target != DataType::Complex64 || graph.element(x) == target) return graph.set_output(cast(graph, x, target));
  const TensorId column = reshape(graph, cast(graph, x, DataType::Float32), {graph.size(x), 1});
  graph.set_output(reshape(graph, graph.add(Pad{{0, 0}, {0, 1}}, {column}), shape, target));
}

void lower_quantize(Lowering& graph, const OperatorView& op) {
  graph.set_output(graph.add(Quantize{}, {graph.input(0)}, op.output()));
}

void lower_dequantize(Lowering& graph, const OperatorView&) { graph.set_output(as_float(graph, graph.input(0))); }

void lower_fake_quant(Lowering& graph, const OperatorView& op) {
  const Options& options = op.options;
  require(options.bits >= 2 && options.bits <= 16 && options.min < options.max,
          "cannot quantise from {} to {} with {} bits", options.min, options.max, options.bits);
  // The range is nudged so that zero falls on a step.
  const float lowest = options.narrow_range ? 1 : 0;
  const auto highest = static_cast<float>((1 << options.bits) - 1);
  const float scale = (options.max - options.min) / (highest - lowest);
  const float zero_point = std::round(std::clamp(lowest - options.min / scale, lowest, highest));
  const float min = (lowest - zero_point) * scale;
  TensorId x = unary(graph, UnaryKind::Clip, graph.input(0), min, (highest - zero_point) * scale);
  x = binary_scalar(graph, BinaryKind::Mul, binary_scalar(graph, BinaryKind::Sub, x, min), 1 / scale);
  x = unary(graph, UnaryKind::Floor, binary_scalar(graph, BinaryKind::Add, x, 0.5));
  graph.set_output(binary_scalar(graph, BinaryKind::Add, binary_scalar(graph, BinaryKind::Mul, x, scale), min));
}

void lower_bucketize(Lowering& graph, const OperatorView& op) {
  const std::vector<double> boundaries(op.options.boundaries.begin(), op.options.boundaries.end());
  const DataType common = graph.element(graph.input(0)) == DataType::Float64 ? DataType::Float64 : DataType::Float32;
  const TensorId x = unsqueeze(graph, cast(graph, graph.input(0), common), -1);
  const TensorId below =
      binary(graph, BinaryKind::Less, x, graph.add_numbers({common, {std::ssize(boundaries)}}, boundaries));
  const TensorId passed = cast(graph, unary(graph, UnaryKind::Not, below), DataType::Int32);
  graph.set_output(reduce(graph, ReduceKind::Sum, passed, {-1}, false));
}

}  // namespace edgewise::tflite
