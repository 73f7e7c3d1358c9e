// Operators that treat each element by itself.
#include <cmath>

#include "formats/tflite/write/rows.h"
#include "formats/tflite/writer.h"
#include "ops/softmax.h"

namespace edgewise::tflite {
namespace {

constexpr std::pair<UnaryKind, std::string_view> kUnaryNames[] = {
    {UnaryKind::Abs, "ABS"},          {UnaryKind::Negate, "NEG"},    {UnaryKind::Sign, "SIGN"},
    {UnaryKind::Floor, "FLOOR"},      {UnaryKind::Ceil, "CEIL"},     {UnaryKind::Round, "ROUND"},
    {UnaryKind::Square, "SQUARE"},    {UnaryKind::Sqrt, "SQRT"},     {UnaryKind::Rsqrt, "RSQRT"},
    {UnaryKind::Exp, "EXP"},          {UnaryKind::Log, "LOG"},       {UnaryKind::Sin, "SIN"},
    {UnaryKind::Cos, "COS"},          {UnaryKind::Tanh, "TANH"},     {UnaryKind::LeakyRelu, "LEAKY_RELU"},
    {UnaryKind::Elu, "ELU"},          {UnaryKind::Gelu, "GELU"},     {UnaryKind::HardSwish, "HARD_SWISH"},
    {UnaryKind::Sigmoid, "LOGISTIC"}, {UnaryKind::GeluTanh, "GELU"}, {UnaryKind::Not, "LOGICAL_NOT"},
};

constexpr std::pair<BinaryKind, std::string_view> kBinaryNames[] = {
    {BinaryKind::Add, "ADD"},
    {BinaryKind::Sub, "SUB"},
    {BinaryKind::Mul, "MUL"},
    {BinaryKind::Div, "DIV"},
    {BinaryKind::FloorDiv, "FLOOR_DIV"},
    {BinaryKind::FloorMod, "FLOOR_MOD"},
    {BinaryKind::Pow, "POW"},
    {BinaryKind::Min, "MINIMUM"},
    {BinaryKind::Max, "MAXIMUM"},
    {BinaryKind::SquaredDifference, "SQUARED_DIFFERENCE"},
    {BinaryKind::Atan2, "ATAN2"},
    {BinaryKind::PRelu, "PRELU"},
    {BinaryKind::And, "LOGICAL_AND"},
    {BinaryKind::Or, "LOGICAL_OR"},
    {BinaryKind::Xor, "BITWISE_XOR"},
    {BinaryKind::ShiftRight, "RIGHT_SHIFT"},
    {BinaryKind::Equal, "EQUAL"},
    {BinaryKind::NotEqual, "NOT_EQUAL"},
    {BinaryKind::Less, "LESS"},
    {BinaryKind::LessEqual, "LESS_EQUAL"},
    {BinaryKind::Greater, "GREATER"},
    {BinaryKind::GreaterEqual, "GREATER_EQUAL"},
};

template <typename Names, typename Operator>
std::string_view builtin_name(const Names& names, const Operator& op) {
  const auto* found = std::ranges::find_if(names, [&](const auto& entry) { return entry.first == op.kind; });
  require_supported(found != std::end(names), "TFLite has no {} on such values", op.name());
  return found->second;
}

/// A scalar of an 8-bit type that holds this very value.
TensorId exact_scalar(Translator& graph, float value, DataType element) {
  const int32_t middle = element == DataType::UInt8 ? 128 : 0;
  const float scale = value != 0 ? std::abs(value) / 127 : 1;
  return graph.add_scalar(middle + std::round(value / scale), {element, {{scale}, {middle}}});
}

TensorId write_clip(Translator& graph, TensorId x, const TensorType& output, Clamp clamp) {
  const bool quantized = is_quantized(output);
  const IntegerRange whole = quantized ? stored_range(output, {}, {}) : IntegerRange{};
  const IntegerRange kept = quantized ? stored_range(output, clamp, {}) : IntegerRange{};
  const bool raises = quantized ? kept.min > whole.min : std::isfinite(clamp.min);
  const bool lowers = quantized ? kept.max < whole.max : std::isfinite(clamp.max);
  if (quantized) x = graph.requantize(x, output);  // TFLite Micro's RELU6 cannot.
  if (!raises && !lowers) return x;
  if (quantized || is_float(output.element)) {
    const std::optional<Activation> activation = activation_for(output, clamp);
    if (activation == Activation::Relu) return graph.builtin("RELU", {x}, output);
    if (activation == Activation::Relu6) return graph.builtin("RELU6", {x}, output);
  }
  const auto bound = [&](int32_t stored, float real) {
    return graph.add_scalar(quantized ? static_cast<double>(stored) : real, output);
  };
  if (raises) x = graph.builtin("MAXIMUM", {x, bound(kept.min, clamp.min)}, output);
  return lowers ? graph.builtin("MINIMUM", {x, bound(kept.max, clamp.max)}, output) : x;
}

/// The least and the greatest real value of a quantised type.
Clamp real_limits(const TensorType& type) {
  const Quantizer steps = Quantizer::of(type);
  return {steps.real(steps.range.min), steps.real(steps.range.max)};
}

/// Whether a result that passes through the prescribed quantisation still comes within a step of the right one.
bool is_fine_enough(const Op& op, const TensorType& prescribed, const TensorType& output) {
  const auto* softmax = op.as<Softmax>();
  const float step = output.quantization.scale();
  if (softmax != nullptr && softmax->logarithm && real_limits(output).min < real_limits(prescribed).min - step)
    return false;
  // The errors of a row's small probabilities add up, so those have no step to spare.
  const float slack = softmax != nullptr && !softmax->logarithm ? 1.125F : 2;
  return prescribed.quantization.scale() <= slack * step;
}

/// The sum has the steps of the output, so the product loses nothing.
TensorId quantized_hard_sigmoid(Translator& graph, TensorId x, const TensorType& output, const Unary& op) {
  require_supported(op.alpha > 0, "its slope is not positive");
  ElementType shifted = output;
  shifted.quantization.scales[0] /= op.alpha;
  x = graph.add(Binary{BinaryKind::Add}, {x, exact_scalar(graph, op.beta / op.alpha, output.element)}, shifted);
  return graph.add(Binary{BinaryKind::Mul, {0, 1}}, {x, exact_scalar(graph, op.alpha, output.element)}, output);
}

/// The functions of quantised values that TFLite has only as sums and products. kNoTensor for any other.
TensorId quantized_in_parts(Translator& graph, TensorId x, const TensorType& output, const Unary& op) {
  const auto times = [&](TensorId factor) { return graph.add(Binary{BinaryKind::Mul}, {x, factor}, output); };
  const Unary sigmoid{UnaryKind::Sigmoid};
  if (op.kind == UnaryKind::HardSigmoid) return quantized_hard_sigmoid(graph, x, output, op);
  if (op.kind == UnaryKind::Negate) return times(exact_scalar(graph, -1, output.element));
  if (op.kind == UnaryKind::Square) return times(x);
  if (op.kind != UnaryKind::Silu) return kNoTensor;
  // The sigmoid is off by up to 1 / 512, which the input multiplies, until the sigmoid rounds to zero at -6.24.
  const float deepest = std::min(-real_limits(graph.type(x)).min, 6.24F);
  require_supported(deepest / 512 <= output.quantization.scale(), "TFLite's LOGISTIC has too coarse steps for it");
  return times(graph.add(sigmoid, {x}, {output.element, *required_quantization(sigmoid, output.element)}));
}

TensorId truncated_remainder(Translator& graph, TensorId a, TensorId b) {
  const TensorId multiple = binary(graph, BinaryKind::Mul, binary(graph, BinaryKind::Div, a, b), b);
  return binary(graph, BinaryKind::Sub, a, multiple);
}

}  // namespace

std::optional<Quantization> required_quantization(const Op& op, DataType element) {
  const auto* function = op.as<Unary>();
  const auto* softmax = op.as<Softmax>();
  const bool is_tanh = function != nullptr && function->kind == UnaryKind::Tanh;
  if (!is_tanh && softmax == nullptr && (function == nullptr || function->kind != UnaryKind::Sigmoid)) return {};
  if (element == DataType::Int16) return Quantization{{0x1p-15F}, {0}};
  const int32_t middle = element == DataType::UInt8 ? 128 : 0;
  if (is_tanh) return Quantization{{0x1p-7F}, {middle}};
  if (softmax != nullptr && softmax->logarithm) return Quantization{{0x1p-4F}, {middle + 127}};
  return Quantization{{0x1p-8F}, {middle - 128}};
}

TensorId in_fewer_axes(Translator& graph, const Node& node) {
  const TensorType output = graph.type(node.output());
  std::vector<Shape> shapes(node.inputs.size());
  std::vector<bool> last_pattern;
  for (int axis = -output.rank(); axis < 0; ++axis) {
    const int64_t length = output.shape[axis + output.rank()];
    if (length == 1) continue;
    std::vector<bool> pattern;
    for (const TensorId id : node.inputs) pattern.push_back(graph.rank(id) >= -axis && graph.dimension(id, axis) > 1);
    for (size_t i = 0; i < shapes.size(); ++i) {
      if (pattern != last_pattern) shapes[i].push_back(1);
      if (pattern[i]) shapes[i].back() *= length;
    }
    last_pattern = pattern;
  }
  std::vector<TensorId> inputs;
  for (size_t i = 0; i < shapes.size(); ++i) {
    inputs.push_back(std::ssize(shapes[i]) <= kUsualRank
                         ? reshape(graph, node.input(i), shapes[i])
                         : reshape(graph, broadcast(graph, node.input(i), output.shape), {output.size()}));
  }
  return reshape(graph, graph.add(node.op, std::move(inputs), output), output.shape);
}

TensorId write_function(Translator& graph, const Node& node, std::string_view name, const Options& options) {
  const TensorType output = graph.type(node.output());
  require_supported(graph.element(node.input(0)) == output.element, "TFLite's {} cannot change the type", name);
  if (!is_quantized(output)) return graph.builtin(name, node.inputs, output, options);
  TensorType written = output;
  written.quantization = required_quantization(node.op, output.element).value_or(output.quantization);
  require_supported(is_fine_enough(node.op, written, output), "TFLite's {} has too coarse steps for it", name);
  return graph.requantize(graph.builtin(name, node.inputs, written, options), output);
}

TensorId write_unary(Translator& graph, const Node& node, const Unary& op) {
  const TensorId x = node.input(0);
  const TensorType output = graph.type(node.output());
  if (output.rank() > kHighestRank) return in_fewer_axes(graph, node);
  if (op.kind == UnaryKind::Clip) return write_clip(graph, x, output, {op.alpha, op.beta});
  if (op.kind == UnaryKind::IsNan) return binary(graph, BinaryKind::NotEqual, x, x);
  if (is_quantized(output) && is_8_bit(output.element)) {
    if (const TensorId result = quantized_in_parts(graph, x, output, op); result != kNoTensor) return result;
  } else if (!is_quantized(output) && is_integer(output.element)) {
    if (op.kind == UnaryKind::Square) return binary(graph, BinaryKind::Mul, x, x);
    if (op.kind == UnaryKind::Not && output.element == DataType::Int32)
      return binary_scalar(graph, BinaryKind::Xor, x, -1);
    if (output.element == DataType::Int64) {
      if (const TensorId result = int64_unary(graph, x, op.kind); result != kNoTensor) return result;
    }
  }
  require_supported(op.kind != UnaryKind::Elu || op.alpha == 1, "TFLite's ELU has no factor");
  return write_function(graph, node, builtin_name(kUnaryNames, op),
                        {.alpha = op.alpha, .approximate = op.kind == UnaryKind::GeluTanh});
}

TensorId write_binary(Translator& graph, const Node& node, const Binary& op) {
  using enum BinaryKind;
  const TensorType output = graph.type(node.output());
  if (output.rank() > kUsualRank) return in_fewer_axes(graph, node);
  TensorId a = node.input(0);
  TensorId b = node.input(1);
  if (op.kind == Xor && output.element == DataType::Bool) return binary(graph, NotEqual, a, b);
  if (op.kind == Div && is_quantized(output) && is_8_bit(output.element) && graph.scalar_value(b).value_or(0) != 0) {
    const TensorId factor = exact_scalar(graph, static_cast<float>(1 / *graph.scalar_value(b)), output.element);
    return graph.add(Binary{Mul, op.clamp}, {a, factor}, output);
  }
  if (is_quantized(output) && (op.kind == Min || op.kind == Max)) {  // They compare stored values.
    a = graph.requantize(a, output);
    b = graph.requantize(b, output);
  }
  const auto fits = [&](TensorId id) {
    return graph.element(id) == output.element && is_quantized(graph.type(id)) == is_quantized(output);
  };
  require_supported(is_comparison(op.kind) || (fits(a) && fits(b)), "its operands differ in type");
  const auto clamped = [&](TensorId id) {
    return op.clamp.is_open() ? id : unary(graph, UnaryKind::Clip, id, op.clamp.min, op.clamp.max);
  };
  if (output.element == DataType::Int64) {
    if (const TensorId result = int64_binary(graph, a, b, op.kind, output.shape); result != kNoTensor)
      return clamped(result);
  }
  if (op.kind == Atan2 || op.kind == PRelu) a = broadcast(graph, a, output.shape);
  if (op.kind == Atan2) b = broadcast(graph, b, output.shape);
  if (is_basic_arithmetic(op.kind)) {
    return graph.with_clamp(output, op.clamp, [&](Activation activation) {
      return graph.builtin(builtin_name(kBinaryNames, op), {a, b}, output, {.activation = activation});
    });
  }
  const TensorId result = op.kind == TruncMod && is_integer(output.element) && !is_quantized(output)
                              ? truncated_remainder(graph, a, b)
                              : graph.builtin(builtin_name(kBinaryNames, op), {a, b}, output);
  return clamped(result);
}

TensorId write_select(Translator& graph, const Node& node, const Select&) {
  const TensorType output = graph.type(node.output());
  return output.rank() > kUsualRank ? in_fewer_axes(graph, node) : graph.builtin("SELECT_V2", node.inputs, output);
}

}  // namespace edgewise::tflite
