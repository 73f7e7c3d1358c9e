#include "backends/cpu_acc/element_nodes.h"

#include <algorithm>
#include <cmath>

#include "backends/tabulate.h"
#include "ops/convert.h"
#include "ops/quantized_binary.h"
#include "ops/softmax.h"

namespace edgewise::cpu_acc {
namespace {

using Layout = ElementOp::Layout;

bool is_plain_8_bit(const TensorType& type) { return is_8_bit(type.element) && !type.quantization.per_axis(); }

/// Whether `y` is the last few axes of `full`, as an attention mask is, and long enough to be worth a call each time.
bool is_periodic(const TensorType& y, const TensorType& full) {
  constexpr int64_t kShortestPeriod = 256;
  const auto first = std::ranges::find_if(y.shape, [](int64_t length) { return length != 1; });
  return y.size() >= kShortestPeriod && y.shape.end() - first <= full.rank() &&
         std::equal(first, y.shape.end(), full.shape.end() - (y.shape.end() - first));
}

std::optional<Layout> layout_of(const TensorType& y, const TensorType& full) {
  if (y.size() == full.size()) return Layout::Full;
  if (y.size() == 1) return Layout::Scalar;
  if (y.size() == channels_of(y.shape)) return Layout::PerChannel;
  if (channels_of(y.shape) == 1 && y.size() * channels_of(full.shape) == full.size()) return Layout::PerPixel;
  return is_periodic(y, full) ? std::optional(Layout::Full) : std::nullopt;
}

/// Null if the vector kernels could overflow on values of up to `largest`.
std::optional<FixedFactor> fixed_factor(const Rescale& rescale, int32_t extra_shift, double largest) {
  const FixedFactor factor = fixed_factor_of(rescale, extra_shift);
  if (factor.multiplier < 0 || std::ldexp(largest, factor.left_shift) > 0x1p30) return std::nullopt;
  return factor;
}

/// The largest distance between a stored 8-bit value and any valid zero point.
constexpr double kMostSteps = 510;

bool set_fixed_point(const Binary& op, const TensorType& a, const TensorType& b, const TensorType& out,
                     ElementParameters& p) {
  std::optional<FixedFactor> x = FixedFactor{}, y = FixedFactor{}, result;
  if (op.kind == BinaryKind::Mul) {
    result = fixed_factor(QuantizedMul::of(op, a, b, out).rescale, 0, kMostSteps * kMostSteps);
  } else {
    const QuantizedAdd add = QuantizedAdd::of(op, a, b, out);
    x = fixed_factor(add.a.rescale, add.a.left_shift, kMostSteps);
    y = fixed_factor(add.b.rescale, add.b.left_shift, kMostSteps);
    result = fixed_factor(add.rescale, 0, std::ldexp(kMostSteps, add.a.left_shift));
  }
  if (!x || !y || !result) return false;
  p.x.factor = *x;
  p.y.factor = *y;
  p.out.factor = *result;
  return true;
}

/// Whether every result, in steps of the output, is small enough for a float to place it within a fraction of one.
bool fits_floats(BinaryKind kind, const ElementParameters& p) {
  const double x = kMostSteps * std::abs(p.x.scale);
  const double y = kMostSteps * std::abs(p.y.scale);
  const bool linear = kind == BinaryKind::Add || kind == BinaryKind::Sub;
  const double largest = linear ? x + y : std::max((x + y) * (x + y), x + y);
  return largest < (linear ? 0x1p20 : 0x1p30) * std::abs(p.out.scale);
}

std::optional<ElementOp> quantized_binary_op(const Context& context, const Node& node, bool swapped) {
  const Binary& op = *node.op.as<Binary>();
  const TensorType& a = context.graph.type(node.inputs[0]);
  const TensorType& b = context.graph.type(node.inputs[1]);
  const TensorType& out = context.graph.type(node.output());
  const auto fits = [&](const TensorType& t) {
    return is_plain_8_bit(t) && is_quantized(t) && t.element == out.element;
  };
  if (!fits(a) || !fits(b) || !fits(out)) return std::nullopt;
  if (swapped && (op.kind == BinaryKind::Sub || op.kind == BinaryKind::PRelu)) return std::nullopt;

  ElementOp result{.x_size = 1, .y_size = 1, .out_size = 1};
  ElementParameters& p = result.parameters;
  p = {operand_of(a), operand_of(b), operand_of(out), 0, 0, clamp_of(stored_range(out, op.clamp, op.rounding))};
  const bool by_recipe = has_integer_recipe(op, a, b, out);
  if (by_recipe && (op.kind == BinaryKind::Min || op.kind == BinaryKind::Max)) {
    p.x = p.y = p.out = {};  // The recipe compares stored values.
  } else if (context.exact && op.rounding == Rounding::NearestEven && p.out.scale > 0 && fits_floats(op.kind, p)) {
    result.kernel = context.kernels.nearest_even_binary(op.kind, out.element);
    if (result.kernel == nullptr) return std::nullopt;
  } else if (context.exact || !fits_floats(op.kind, p)) {
    result.kernel = by_recipe ? context.kernels.fixed_point_binary(op.kind, out.element) : nullptr;
    if (result.kernel == nullptr || !set_fixed_point(op, a, b, out, p)) return std::nullopt;
  }
  if (result.kernel == nullptr) result.kernel = context.kernels.quantized_binary(op.kind, out.element);
  if (swapped) std::swap(p.x, p.y);
  return result.kernel != nullptr ? std::optional(result) : std::nullopt;
}

/// For a node with one input.
std::optional<ElementOp> unary_op(const Context& context, const Node& node) {
  const TensorType& in = context.graph.type(node.inputs[0]);
  const TensorType& out = context.graph.type(node.output());
  if (in.quantization.per_axis() || out.quantization.per_axis()) return std::nullopt;
  ElementOp result{.x_size = bytes_of(in.element), .out_size = bytes_of(out.element)};
  ElementParameters& p = result.parameters;
  if (const auto* unary = node.op.as<Unary>(); unary != nullptr && in.element == DataType::Float32) {
    result.kernel = context.kernels.unary(unary->kind);
    p.alpha = unary->alpha;
    p.beta = unary->beta;
  } else if (const auto* quantize = node.op.as<Quantize>(); quantize != nullptr && in.element == DataType::Float32) {
    result.kernel = context.kernels.quantize(out.element, quantize->rounding == Rounding::NearestEven);
    p.out = operand_of(out);
    p.clamp = clamp_of(stored_range(out, {}, quantize->rounding));
    if (!std::isnormal(p.out.scale)) return std::nullopt;
  } else if (out.element == DataType::Float32 &&
             (node.op.as<Cast>() != nullptr || node.op.as<Dequantize>() != nullptr)) {
    result.kernel = context.kernels.widen(in.element, out.element);
    if (node.op.as<Dequantize>() != nullptr) p.x = operand_of(in);
    if (in.element == DataType::Int32 && p.x.zero_point != 0) return std::nullopt;
  }
  return result.kernel != nullptr ? std::optional(result) : std::nullopt;
}

TensorId other_input(const Node& node, TensorId x) { return node.inputs[node.inputs[0] == x ? 1 : 0]; }

/// All but the place of the second operand.
std::optional<ElementOp> arithmetic_op(const Context& context, const Node& node, TensorId x) {
  if (node.op.as<Binary>() == nullptr) return node.inputs.size() == 1 ? unary_op(context, node) : std::nullopt;
  const TensorType& y = context.graph.type(other_input(node, x));
  const std::optional<Layout> layout = layout_of(y, context.graph.type(x));
  if (!layout) return std::nullopt;
  auto result = binary_op(context, node, layout == Layout::Scalar || layout == Layout::PerPixel, node.inputs[0] != x);
  if (!result) return std::nullopt;
  result->layout = *layout;
  if (layout == Layout::Full && y.size() < context.graph.type(x).size()) result->period = y.size() / y.shape.back();
  return result;
}

ElementOp node_op(const Context& context, const Node& node, TensorId x) {
  const auto* softmax = node.op.as<Softmax>();
  if (softmax == nullptr) return *arithmetic_op(context, node, x);
  return {.kernel = context.kernels.softmax, .parameters = {.alpha = softmax->beta}, .whole_pixels = true};
}

ElementOp lookup_op(const Context& context, std::span<const NodeId> nodes, TensorId x) {
  return {.kernel = context.kernels.lookup,
          .x_size = 1,
          .out_size = 1,
          .table = Bytes::copy_of(tabulate(context.graph, nodes, x).data(), 256)};
}

void place_operand(StepBuilder& builder, ElementOp& op, TensorId y) {
  if (op.layout == Layout::PerChannel && builder.graph.is_constant(y)) {
    op.set_channel_tables({ConstantValues(builder.graph.tensors[y])->data()}, builder.kernels);
  } else {
    op.operand = builder.operand(y);
    if (op.layout == Layout::PerChannel) op.choose_repeats(builder.kernels);
  }
}

}  // namespace

std::optional<ElementOp> binary_op(const Context& context, const Node& node, bool y_per_row, bool swapped) {
  const TensorType& input = context.graph.type(node.inputs[0]);
  if (is_quantized(input)) return y_per_row ? std::nullopt : quantized_binary_op(context, node, swapped);
  const Binary& op = *node.op.as<Binary>();
  const TensorType& output = context.graph.type(node.output());
  ElementOp result{.parameters = {.clamp = op.clamp}, .out_size = bytes_of(output.element)};
  if (output.element == DataType::Float32) {
    result.kernel = context.kernels.binary(op.kind, y_per_row, swapped);
  } else if (op.clamp.is_open() && !is_quantized(output) && ElementType(context.graph.type(node.inputs[1])) == input) {
    result.kernel = context.kernels.index_binary(op.kind, input.element, y_per_row, swapped);
  }
  return result.kernel != nullptr ? std::optional(result) : std::nullopt;
}

bool is_element_op(const Context& context, const Node& node, TensorId x) {
  if (node.dynamic || node.outputs.size() != 1 || context.graph.shape(node.output()) != context.graph.shape(x))
    return false;
  return is_tabulable(context.graph, node, {&x, 1}) || arithmetic_op(context, node, x);
}

bool is_softmax_of_pixels(const Context& context, const Node& node) {
  const auto* softmax = node.op.as<Softmax>();
  if (softmax == nullptr || node.dynamic || softmax->logarithm) return false;
  const TensorType& input = context.graph.type(node.inputs[0]);
  return input.element == DataType::Float32 && softmax->axis + 1 == input.rank();
}

std::vector<ElementOp> element_ops(StepBuilder& builder, std::span<const NodeId> nodes, TensorId x) {
  const Graph& graph = builder.graph;
  std::vector<ElementOp> ops;
  while (!nodes.empty()) {
    std::vector<TensorId> known{x};
    while (known.size() <= nodes.size() && is_tabulable(graph, graph.nodes[nodes[known.size() - 1]], known)) {
      known.push_back(graph.nodes[nodes[known.size() - 1]].output());
    }
    const size_t count = std::max<size_t>(known.size() - 1, 1);
    const Node& first = graph.nodes[nodes.front()];
    ElementOp& op = ops.emplace_back(known.size() > 1 ? lookup_op(builder.context, nodes.first(count), x)
                                                      : node_op(builder.context, first, x));
    op.channels = channels_of(graph.shape(x));
    if (known.size() == 1 && first.inputs.size() == 2) place_operand(builder, op, other_input(first, x));
    x = graph.nodes[nodes[count - 1]].output();
    nodes = nodes.subspan(count);
  }
  return ops;
}

}  // namespace edgewise::cpu_acc
