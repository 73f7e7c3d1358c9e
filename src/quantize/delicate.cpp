#include "quantize/delicate.h"

#include <set>

#include "formats/tflite/writer.h"
#include "ops/binary.h"
#include "ops/softmax.h"
#include "ops/unary.h"
#include "quantize/roles.h"

namespace edgewise {
namespace {

/// Rounding changes a value of fewer steps by more than an eighth.
constexpr float kFewestSteps = 4;
/// Results that use a smaller part of the prescribed range are left with under 32 values.
constexpr float kLeastShareOfRange = 1.0F / 8;

/// The operand at whose zero the node's result is infinite, if there is one.
TensorId pole_operand(const Graph& graph, const Node& node) {
  if (const auto* function = node.op.as<Unary>())
    return function->kind == UnaryKind::Rsqrt || function->kind == UnaryKind::Log ? node.input(0) : kNoTensor;
  const auto* function = node.op.as<Binary>();
  if (function == nullptr) return kNoTensor;
  if (function->kind == BinaryKind::Div) return node.input(1);
  const TensorId exponent = node.input(1);
  const bool inverts = function->kind == BinaryKind::Pow && graph.is_constant(exponent) &&
                       graph.type(exponent).element == DataType::Float32 &&
                       Range::of(ConstantValues(graph.tensors[exponent])->values<float>()).low < 0;
  return inverts ? node.input(0) : kNoTensor;
}

bool misfits_prescribed_range(const Node& node, Range seen) {
  const std::optional<Quantization> prescribed = tflite::required_quantization(node.op, DataType::Int8);
  if (!prescribed) return false;
  const float span = prescribed->scale() * 256;
  const auto* softmax = node.op.as<Softmax>();
  if (softmax != nullptr && softmax->logarithm && seen.low < -span) return true;
  return seen.high - seen.low < kLeastShareOfRange * span;
}

}  // namespace

std::map<const Node*, std::string_view> delicate_nodes(const Graph& graph, const Observations& observations) {
  const auto nears_zero = [&](TensorId id) {
    const auto found = observations.find(id);
    if (found == observations.end()) return false;
    const Observation& values = found->second;
    return values.least_magnitude < kFewestSteps * (values.seen.high - values.seen.low) / 255;
  };
  const auto is_positive = [&](TensorId id) { return observations.at(id).seen.low == 0; };
  constexpr std::string_view kNearZero = "a divisor or a logarithm needs values that 8 bits would round to nearly zero";

  std::map<const Node*, std::string_view> reasons;
  std::set<TensorId> fine;      // Their small values must keep their leading digits.
  std::set<TensorId> inverses;  // Of such values, so that most lie near zero beside a few large ones.
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->outputs.empty() || !observations.contains(node->output())) continue;
    const TensorId output = node->output();
    if (misfits_prescribed_range(*node, observations.at(output).seen))
      reasons[&*node] = "its values do not suit the fixed range of TFLite's int8 kernel";
    if (const TensorId operand = pole_operand(graph, *node); nears_zero(operand)) {
      reasons[&*node] = kNearZero;
      fine.insert(operand);
      const bool is_inverse = node->op.as<Unary>() != nullptr || graph.is_constant(node->input(0));
      if (is_inverse && nears_zero(output) && is_positive(output)) inverses.insert(output);
    }
    // The trail ends at a layer, whose float weights would cost too much, and where signs mix, as in a variance.
    if (!fine.contains(output) || role_of(graph, *node) == Int8Role::Layer) continue;
    reasons[&*node] = kNearZero;
    for (const TensorId id : node->inputs) {
      if (nears_zero(id) && is_positive(id)) fine.insert(id);
    }
  }
  for (const Node& node : graph.nodes) {
    const auto* product = node.op.as<Binary>();
    if (product != nullptr && product->kind == BinaryKind::Mul &&
        (inverses.contains(node.input(0)) || inverses.contains(node.input(1))))
      reasons[&node] = kNearZero;
  }
  return reasons;
}

}  // namespace edgewise
