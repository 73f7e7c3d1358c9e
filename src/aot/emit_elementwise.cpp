// Functions of each element, of one tensor or two, and changes of type.
#include <array>

#include "aot/c_text.h"
#include "aot/emit.h"
#include "base/text.h"
#include "micro/kernels/add.h"
#include "ops/convert.h"
#include "ops/quantized_binary.h"
#include "ops/quantized_unary.h"
#include "ops/strided.h"

namespace edgewise::aot {
namespace {

/// An output of this size per element may start where its input does.
int64_t elementwise_lead(const TensorType& input, const TensorType& output) {
  return input.size() == output.size() && input.element == output.element ? 0 : Listing::kApart;
}

/// For a node from one 8-bit tensor to another, whose other inputs are constant scalars: the reference kernel fills a
/// table, so every function and rounding rule is exact. False if the node is not of that kind.
bool emit_table(Listing& listing, const Node& node) {
  const Graph& graph = listing.graph();
  const auto varies = [&](TensorId id) { return !graph.is_constant(id) || graph.type(id).size() != 1; };
  if (std::ranges::count_if(node.inputs, varies) != 1) return false;
  const TensorId x = *std::ranges::find_if(node.inputs, varies);
  const TensorType& result = graph.type(node.output());
  if (!is_8_bit(graph.type(x).element) || !is_8_bit(result.element) || graph.type(x).quantization.per_axis() ||
      result.quantization.per_axis()) {
    return false;
  }
  std::vector<Tensor> inputs;
  for (const TensorId id : node.inputs) {
    Tensor& input = inputs.emplace_back(ElementType(graph.type(id)).with_shape({id == x ? 256 : 1}));
    for (int i = 0; id == x && i < 256; ++i) input.data<uint8_t>()[i] = static_cast<uint8_t>(i);
    if (id != x) std::copy_n(ConstantValues(graph.tensors[id])->data(), input.byte_size(), input.data());
  }
  Tensor table(ElementType(result).with_shape({256}));
  const std::array<const Tensor*, 2> arguments = {&inputs.front(), &inputs.back()};
  Tensor* const results[] = {&table};
  node.op.run({.inputs = std::span(arguments).first(inputs.size()), .outputs = results});
  const std::string input = listing.read(x, 0);
  listing.call("unary.h", "ew_look_up",
               {listing.constant("table", DataType::UInt8, {table.data<char>(), 256}), input,
                listing.write(node.output()), std::to_string(result.size())});
  return true;
}

/// Calls a kernel that takes an ew_unary, these arguments, the input and the output.
void call_unary(Listing& listing, const Node& node, std::string_view kernel, std::vector<std::string> arguments,
                Clamp clamp = {}, std::string_view header = "unary.h") {
  const TensorType& input = listing.type(node.input(0));
  const TensorType& output = listing.type(node.output());
  arguments.insert(arguments.begin(), listing.parameters("ew_unary", {fmt::format(".count = {}", input.size()),
                                                                      ".input = " + c_format(input),
                                                                      ".output = " + c_format(output, clamp)}));
  // Between types, only bytes may be written over what is read.
  arguments.push_back(listing.read(node.input(0), is_8_bit(output.element) ? 0 : elementwise_lead(input, output)));
  arguments.push_back(listing.write(node.output()));
  listing.call(header, kernel, arguments);
}

void call_requantize(Listing& listing, const Node& node, const Rescale& below, const Rescale& above, Clamp clamp = {}) {
  call_unary(listing, node, "ew_requantize",
             {"&(const ew_factor)" + c_factor(below), "&(const ew_factor)" + c_factor(above)}, clamp);
}

/// In terms of x, as ops/unary.cpp has it.
std::string real_expression(const Unary& op) {
  using enum UnaryKind;
  const std::string alpha = c_float(op.alpha);
  const std::string beta = c_float(op.beta);
  // clang-format off
  switch (op.kind) {
    case Abs: return "fabsf(x)";
    case Negate: return "-x";
    case Sign: return "x > 0 ? 1 : x < 0 ? -1 : x";
    case Round: return "nearbyintf(x)";
    case Reciprocal: return "1 / x";
    case Square: return "x * x";
    case Rsqrt: return "1 / sqrtf(x)";
    case Clip: return fmt::format("ew_clamp_real(x, {}, {})", alpha, beta);
    case LeakyRelu: return fmt::format("x < 0 ? {} * x : x", alpha);
    case Elu: return fmt::format("x < 0 ? {} * expm1f(x) : x", alpha);
    case HardSigmoid: return fmt::format("ew_clamp_real({} * x + {}, 0, 1)", alpha, beta);
    case HardSwish: return "x * ew_clamp_real(x + 3, 0, 6) / 6";
    case Sigmoid: return "1 / (1 + expf(-x))";
    case Silu: return "x / (1 + expf(-x))";
    case Softplus: return "(x > 0 ? x : 0) + log1pf(expf(-fabsf(x)))";
    case Gelu: return "0.5F * x * erfcf(x * -0.70710678F)";
    case GeluTanh: return "0.5F * x * (1 + tanhf(0.79788456F * (x + 0.044715F * x * x * x)))";
    case Not: case IsNan: fail(ErrorKind::Unsupported, "logic");
    default: return lower_case(op.name()) + "f(x)";  // The rest have the C library's names.
  }
  // clang-format on
}

/// In terms of a and b. Blank for a function that has no kernel.
std::string_view binary_expression(BinaryKind kind, bool real) {
  using enum BinaryKind;
  // clang-format off
  switch (kind) {
    case Add: return real ? "a + b" : "ew_wrapping_add(a, b)";
    case Sub: return real ? "a - b" : "(int32_t)((uint32_t)a - (uint32_t)b)";
    case Mul: return real ? "a * b" : "(int32_t)((uint32_t)a * (uint32_t)b)";
    case Min: return real ? "a < b || a != a ? a : b" : "ew_min(a, b)";
    case Max: return real ? "a > b || a != a ? a : b" : "ew_max(a, b)";
    case Div: return real ? "a / b" : "";
    case FloorDiv: return real ? "floorf(a / b)" : "";
    case TruncMod: return real ? "fmodf(a, b)" : "";
    case Pow: return real ? "powf(a, b)" : "";
    case Atan2: return real ? "atan2f(a, b)" : "";
    case SquaredDifference: return real ? "(a - b) * (a - b)" : "";
    case PRelu: return real ? "a < 0 ? a * b : a" : "";
    default: return "";
  }
  // clang-format on
}

std::vector<std::string> recipe_fields(const Binary& op, const TensorType& a, const TensorType& b,
                                       const TensorType& output) {
  using enum BinaryKind;
  require_supported(op.kind != Div, "quantised values");
  const std::string kind = op.kind == SquaredDifference ? "SQUARED_DIFFERENCE" : upper_case(op.name());
  std::vector<std::string> fields = {".kind = EW_" + kind};
  if (op.kind == Add || op.kind == Sub || op.kind == SquaredDifference) {
    const QuantizedAdd add = QuantizedAdd::of(op, a, b, output);
    fields.insert(fields.end(), {fmt::format(".left_shift = {}", add.a.left_shift), ".a = " + c_factor(add.a.rescale),
                                 ".b = " + c_factor(add.b.rescale), ".result = " + c_factor(add.rescale)});
  }
  if (op.kind == Mul || op.kind == PRelu)
    fields.push_back(".result = " + c_factor(QuantizedMul::of(op, a, b, output).rescale));
  if (op.kind == PRelu)
    fields.push_back(".a = " + c_factor(Rescale::of(a.quantization.scale() / output.quantization.scale())));
  return fields;
}

}  // namespace

std::string samples_of(Listing& listing, std::string_view role, const SampledFunction& function) {
  return listing.constant(role, std::vector<int16_t>(function.samples().begin(), function.samples().end()));
}

std::string real_function(Listing& listing, const Unary& op) {
  return listing.function("float", "float x", real_expression(op));
}

std::optional<QuickAdd> QuickAdd::of(const Listing& listing, const Node& node) {
  const auto* op = node.op.as<Binary>();
  if (op == nullptr || op->kind != BinaryKind::Add) return std::nullopt;
  QuickAdd add{node.input(0), node.input(1)};
  const auto scale = [&](TensorId id) { return listing.type(id).quantization.scale(); };
  if (scale(add.coarse) < scale(add.fine)) std::swap(add.coarse, add.fine);
  const TensorType& result = listing.type(node.output());
  for (const TensorId id : {add.coarse, add.fine, node.output()}) {
    const TensorType& type = listing.type(id);
    if (!is_8_bit(type.element) || type.size() != result.size() || !(scale(id) > 0)) return std::nullopt;
  }
  if (!has_integer_recipe(*op, listing.type(add.coarse), listing.type(add.fine), result)) return std::nullopt;
  const QuantizedAdd recipe =
      QuantizedAdd::of(*op, signed_form(listing.type(add.coarse)), signed_form(listing.type(add.fine)), result);
  ew_add kernel{};
  if (ew_add_set_factors(&kernel, {recipe.b.rescale.multiplier, recipe.b.rescale.shift},
                         {recipe.rescale.multiplier, recipe.rescale.shift}) == 0) {
    return std::nullopt;
  }
  add.fields = {fmt::format(".coarse_zero_point = {}", recipe.a.zero_point),
                fmt::format(".fine_zero_point = {}", recipe.b.zero_point),
                fmt::format(".fine_unit = {}", kernel.fine_unit),
                ".fine = " + c_factor({0, kernel.fine.multiplier, kernel.fine.shift}),
                ".sum = " + c_factor(recipe.rescale),
                ".output = " + c_format(signed_form(result), op->clamp)};
  return add;
}

void emit_unary(Listing& listing, const Node& node) {
  if (emit_table(listing, node)) return;
  const Unary& op = *node.op.as<Unary>();
  const TensorType& input = listing.type(node.input(0));
  if (is_real(input.element) || (is_quantized(input) && op.rounding == Rounding::NearestEven)) {
    return call_unary(listing, node, "ew_map_real", {real_function(listing, op), "1"});
  }
  using enum UnaryKind;
  const QuantizedUnary recipe(op, input, listing.type(node.output()));
  if (const SampledFunction* function = recipe.sampled()) {
    return call_unary(listing, node, "ew_interpolate_s16", {samples_of(listing, "samples", *function)});
  }
  if (const Rescale* factor = recipe.to_logistic_table()) {
    return call_unary(listing, node, "ew_logistic_s16",
                      {"&(const ew_factor)" + c_factor(*factor), op.kind == Tanh ? "1" : "0"}, {}, "logistic.h");
  }
  require_supported(is_quantized(input) && (op.kind == Clip || op.kind == LeakyRelu), "{} values", input.element);
  const float from = input.quantization.scale();
  const float to = listing.type(node.output()).quantization.scale();
  const Rescale rescale = Rescale::of(from / to);
  if (op.kind == Clip) return call_requantize(listing, node, rescale, rescale, {op.alpha, op.beta});
  call_requantize(listing, node, Rescale::of(from * op.alpha / to), rescale);
}

void emit_binary(Listing& listing, const Node& node) {
  if (const std::optional<QuickAdd> add = QuickAdd::of(listing, node)) {
    for (const TensorId id : node.inputs) listing.require_form(id, true);
    const std::string coarse = listing.read_signed(add->coarse, 0);
    const std::string fine = listing.read_signed(add->fine, 0);
    return listing.call("add.h", "ew_add_s8",
                        {listing.parameters("ew_add", add->fields), coarse, fine, listing.write_signed(node.output()),
                         std::to_string(listing.type(node.output()).size())});
  }
  for (const TensorId id : node.inputs) listing.require_form(id, false);
  const Binary& op = *node.op.as<Binary>();
  const TensorType& a = listing.type(node.input(0));
  const TensorType& b = listing.type(node.input(1));
  const TensorType& output = listing.type(node.output());
  const bool real = is_real(a.element) || is_quantized(a) || is_quantized(b);
  if (real && emit_table(listing, node)) return;
  const bool recipe = has_integer_recipe(op, a, b, output);
  const std::string_view expression = binary_expression(op.kind, real);
  require_supported(!expression.empty() && (real || op.clamp.is_open()), "{} values", a.element);

  const std::string walk =
      c_walk(output.shape, broadcast_strides(a.shape, output.rank()), broadcast_strides(b.shape, output.rank()));
  std::vector<std::string> arguments = {
      listing.parameters("ew_binary", {".walk = " + walk, ".a = " + c_format(a), ".b = " + c_format(b),
                                       ".output = " + c_format(output, recipe ? op.clamp : Clamp{})})};
  if (recipe) {
    arguments.push_back(listing.parameters("ew_recipe", recipe_fields(op, a, b, output)));
  } else if (real) {
    arguments.insert(arguments.end(), {listing.function("float", "float a, float b", expression), c_float(op.clamp.min),
                                       c_float(op.clamp.max)});
  } else {
    arguments.push_back(listing.function("int32_t", "int32_t a, int32_t b", expression));
  }
  for (const TensorId id : node.inputs)
    arguments.push_back(listing.read(id, elementwise_lead(listing.type(id), output)));
  arguments.push_back(listing.write(node.output()));
  listing.call("binary.h", recipe ? "ew_binary_quantized" : real ? "ew_binary_real" : "ew_binary_integer", arguments);
}

void emit_quantize(Listing& listing, const Node& node) {
  if (emit_table(listing, node)) return;
  const TensorType& input = listing.type(node.input(0));
  const bool to_even = node.op.as<Quantize>()->rounding == Rounding::NearestEven;
  if (is_real(input.element) && size_of(listing.type(node.output()).element) <= 2) {
    return call_unary(listing, node, "ew_quantize_floats", {to_even ? "1" : "0"});
  }
  if (is_real(input.element) || to_even) return call_unary(listing, node, "ew_map_real", {"NULL", to_even ? "1" : "0"});
  const Rescale rescale =
      Rescale::of(double{input.quantization.scale()} / listing.type(node.output()).quantization.scale());
  call_requantize(listing, node, rescale, rescale);
}

void emit_dequantize(Listing& listing, const Node& node) { call_unary(listing, node, "ew_map_real", {"NULL", "0"}); }

void emit_cast(Listing& listing, const Node& node) {
  const TensorType& input = listing.type(node.input(0));
  const DataType output = listing.type(node.output()).element;
  if (is_integer(input.element) && is_integer(output)) return call_unary(listing, node, "ew_cast", {});
  require_supported(is_integer(input.element) && !is_quantized(input), "from {} to {}", input.element, output);
  emit_dequantize(listing, node);
}

}  // namespace edgewise::aot
