// Valid where every operand is the dequantisation of 8-bit values with a positive, normal scale. No NaN or infinity can
// then enter, and the integer node is defined as the float one between its Dequantize and its Quantize. A layer also
// needs sums that fit 32 bits, and a bias that their steps can hold.
#include <cmath>

#include "ops/convert.h"
#include "passes/dequantized.h"
#include "passes/matching.h"
#include "passes/rules.h"

namespace edgewise {
namespace {

constexpr Rounding kRounding = Rounding::NearestEven;
/// How far a Quantize looks back through nodes that only move values.
constexpr int kMaxDepth = 6;
/// The part of an output step that rounding a float bias to the sums' scale may cost.
constexpr double kBiasTolerance = 0.05;

/// Builds the integer node that gives a float tensor in one quantisation.
class Folder {
 public:
  Folder(Rewriter& rewriter, const ElementType& output, bool always)
      : rewriter_(rewriter), output_(output), always_(always) {}

  /// kNoTensor if there is none.
  TensorId fold(TensorId id, int depth = kMaxDepth) {
    if (const TensorId source = dequantized_activation(rewriter_, id); source != kNoTensor) {
      return output_ == rewriter_.element_type(source) ? source : quantize(source);
    }
    if (rewriter_.producer(id) == nullptr || rewriter_.readers(id) != 1 || depth == 0) return kNoTensor;
    const Node node = *rewriter_.producer(id);
    if (node.inputs.empty() || node.input(0) == kNoTensor || rewriter_.element(node.input(0)) != DataType::Float32)
      return kNoTensor;
    if (node.op.family() == OpFamily::Movement) return fold_movement(node, depth);
    if (!node.op.rounding() || node.op.variation() != nullptr) return kNoTensor;
    const Op op = node.op.with_rounding(kRounding);
    if (op.family() == OpFamily::Layer) return fold_layer(node, op);
    if (op.as<MatMul>() && !sums_fit(rewriter_.dimension(node.input(0), -1))) return kNoTensor;
    return fold_arithmetic(node, op);
  }

 private:
  TensorId quantize(TensorId id) { return rewriter_.add(Quantize{kRounding}, {id}, output_); }

  /// Quantises the inputs instead, if any of them then folds.
  TensorId fold_movement(const Node& node, int depth) {
    std::vector<TensorId> inputs = node.inputs;
    const std::span values = std::span(inputs).first(node.op.value_inputs(node));
    for (TensorId& id : values) id = fold(id, depth - 1);
    if (std::ranges::count(values, kNoTensor) == std::ssize(values)) return kNoTensor;
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] == kNoTensor) values[i] = quantize(node.input(i));
    }
    return rewriter_.add(node.op, std::move(inputs));
  }

  /// An operand of the given element type that dequantises to exactly this tensor.
  TensorId integer_operand(TensorId id, DataType element) {
    if (!rewriter_.is_constant(id)) return dequantized_activation(rewriter_, id);
    const TensorId constant = dequantized_constant(rewriter_, id);
    if (constant != kNoTensor && is_quantized_activation(rewriter_.type(constant))) return constant;
    // Any scalar is one step from a zero point.
    const double value = rewriter_.scalar_value(id).value_or(0);
    const TensorType type{element, rewriter_.shape(id), {{static_cast<float>(std::abs(value))}, {1}}};
    const double stored = value > 0 ? 2 : 0;
    return is_quantized_activation(type) ? rewriter_.add_numbers(type, {&stored, 1}) : kNoTensor;
  }

  /// Quotients, products along an axis and operands that repeat along rows are quicker in float.
  bool gains_from_integers(const Op& op, const std::vector<TensorId>& inputs) const {
    if (const auto* reduce = op.as<Reduce>()) return adds_up(reduce->kind);
    const auto* binary = op.as<Binary>();
    const auto is_scalar = [&](TensorId id) { return rewriter_.scalar_value(id).has_value(); };
    if (binary == nullptr || std::ranges::any_of(inputs, is_scalar)) return true;  // A function of one 8-bit value.
    const auto fills_rows = [&](TensorId id) {
      return rewriter_.element(id) == output_.element && rewriter_.rank(id) > 0 &&
             rewriter_.extent(id, -1) == rewriter_.extent(inputs[0], -1);
    };
    using enum BinaryKind;
    return is_one_of(binary->kind, {Add, Sub, Mul, Min, Max, PRelu}) && std::ranges::all_of(inputs, fills_rows);
  }

  TensorId fold_arithmetic(const Node& node, const Op& op) {
    std::vector<TensorId> inputs;
    for (const TensorId id : node.inputs) inputs.push_back(integer_operand(id, output_.element));
    if (std::ranges::count(inputs, kNoTensor) > 0 || !(always_ || gains_from_integers(op, inputs))) return kNoTensor;
    return unless_refused([&] { return rewriter_.add(op, inputs, output_); });
  }

  TensorId fold_layer(const Node& node, const Op& op) {
    const std::optional<IntegerOperands> operands = integer_operands(rewriter_, node);
    if (!operands) return kNoTensor;
    const TensorId bias = node.input(2) != kNoTensor ? integer_bias(node.input(2), operands->sum_scales) : kNoTensor;
    if (bias == kNoTensor && node.input(2) != kNoTensor) return kNoTensor;
    return rewriter_.add(op, {operands->input, operands->weights, bias}, output_);
  }

  /// The bias in steps of the sums, or kNoTensor if those are too coarse or too fine for it.
  TensorId integer_bias(TensorId bias, const std::vector<float>& sum_scales) {
    if (!rewriter_.is_constant(bias)) return kNoTensor;
    const TensorId stored = dequantized_constant(rewriter_, bias);
    const TensorId source = reshape(rewriter_, stored != kNoTensor ? stored : bias, {std::ssize(sum_scales)});
    const ConstantValues values(rewriter_.graph().tensors[source]);
    const Quantization& quantization = values->quantization();
    const double tolerance = always_ ? 0.5 : kBiasTolerance;
    std::vector<double> steps;
    for (size_t i = 0; i < sum_scales.size(); ++i) {
      const double real =
          (number_at(*values, static_cast<int64_t>(i)) - quantization.zero_point(i)) * quantization.scale(i);
      steps.push_back(real == 0 ? 0 : std::round(real / sum_scales[i]));
      const double error = std::abs(steps.back() * sum_scales[i] - real);
      if (!(std::abs(steps.back()) <= INT32_MAX && error <= tolerance * output_.quantization.scale())) return kNoTensor;
    }
    return rewriter_.add_numbers({DataType::Int32, {std::ssize(steps)}}, steps);
  }

  Rewriter& rewriter_;
  ElementType output_;
  bool always_;
};

TensorId fold_into_producer(Rewriter& rewriter, const Node& node, bool always) {
  const auto* op = node.op.as<Quantize>();
  if (op == nullptr || !is_quantized_activation(rewriter.graph().type(node.output()))) return kNoTensor;
  const TensorId source = dequantized_activation(rewriter, node.input(0));
  if (source != kNoTensor && rewriter.element_type(source) == rewriter.element_type(node.output())) return source;
  return op->rounding == kRounding ? Folder(rewriter, rewriter.element_type(node.output()), always).fold(node.input(0))
                                   : kNoTensor;
}

}  // namespace

TensorId fold_quantize(Rewriter& rewriter, const Node& node) { return fold_into_producer(rewriter, node, false); }
TensorId fold_every_quantize(Rewriter& rewriter, const Node& node) { return fold_into_producer(rewriter, node, true); }

}  // namespace edgewise
