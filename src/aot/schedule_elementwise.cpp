// Functions of each element, of one tensor or two, and changes of type.
#include <array>

#include "aot/c_functions.h"
#include "aot/c_text.h"
#include "aot/schedulers.h"
#include "micro/kernels/add.h"
#include "ops/convert.h"
#include "ops/quantized_binary.h"
#include "ops/quantized_unary.h"
#include "ops/strided.h"

namespace edgewise::aot {
namespace {

/// An output of this size per element may start where its input does.
int64_t elementwise_lead(const TensorType& input, const TensorType& output) {
  return input.size() == output.size() && input.element == output.element ? 0 : ScheduleBuilder::kApart;
}

/// For a node from one 8-bit tensor to another, whose other inputs are constant scalars: the reference kernel fills a
/// table, so every function and rounding rule is exact. False if the node is not of that kind.
bool schedule_table(ScheduleBuilder& builder, const Node& node) {
  const Graph& graph = builder.graph();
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
  const Address input = builder.read(x, 0);
  builder.call("unary.h", "ew_look_up",
               {builder.constant("table", DataType::UInt8, {table.data<char>(), 256}), input,
                builder.write(node.output()), result.size()});
  return true;
}

/// Calls a kernel that takes an ew_unary, these arguments, the input and the output.
void call_unary(ScheduleBuilder& builder, const Node& node, std::string_view kernel, std::vector<Argument> arguments,
                Clamp clamp = {}, std::string_view header = "unary.h") {
  const TensorType& input = builder.type(node.input(0));
  const TensorType& output = builder.type(node.output());
  arguments.insert(
      arguments.begin(),
      Record{"ew_unary", {{"count", input.size()}, {"input", format_of(input)}, {"output", format_of(output, clamp)}}});
  // Between types, only bytes may be written over what is read.
  arguments.push_back(builder.read(node.input(0), is_8_bit(output.element) ? 0 : elementwise_lead(input, output)));
  arguments.push_back(builder.write(node.output()));
  builder.call(header, kernel, arguments);
}

void call_requantize(ScheduleBuilder& builder, const Node& node, const Rescale& below, const Rescale& above,
                     Clamp clamp = {}) {
  call_unary(builder, node, "ew_requantize", {factor_of(below), factor_of(above)}, clamp);
}

Record recipe_parameters(const Binary& op, const TensorType& a, const TensorType& b, const TensorType& output) {
  using enum BinaryKind;
  require_supported(op.kind != Div, "quantised values");
  const std::string kind = op.kind == SquaredDifference ? "SQUARED_DIFFERENCE" : upper_case(op.name());
  std::vector<Field> fields = {{"kind", Symbol{"EW_" + kind}}};
  if (op.kind == Add || op.kind == Sub || op.kind == SquaredDifference) {
    const QuantizedAdd add = QuantizedAdd::of(op, a, b, output);
    fields.insert(fields.end(), {{"left_shift", add.a.left_shift},
                                 {"a", factor_of(add.a.rescale)},
                                 {"b", factor_of(add.b.rescale)},
                                 {"result", factor_of(add.rescale)}});
  }
  if (op.kind == Mul || op.kind == PRelu)
    fields.push_back({"result", factor_of(QuantizedMul::of(op, a, b, output).rescale)});
  if (op.kind == PRelu)
    fields.push_back({"a", factor_of(Rescale::of(a.quantization.scale() / output.quantization.scale()))});
  return {"ew_recipe", std::move(fields)};
}

}  // namespace

Address samples_of(ScheduleBuilder& builder, std::string_view role, const SampledFunction& function) {
  return builder.constant(role, std::vector<int16_t>(function.samples().begin(), function.samples().end()));
}

UnaryFunction real_function(const Unary& op) {
  require_supported(!c_expression(UnaryFunction{op}).empty(), "the function {}", op.name());
  return {op};
}

std::optional<QuickAdd> QuickAdd::of(const ScheduleBuilder& builder, const Node& node) {
  const auto* op = node.op.as<Binary>();
  if (op == nullptr || op->kind != BinaryKind::Add) return std::nullopt;
  QuickAdd add{node.input(0), node.input(1)};
  const auto scale = [&](TensorId id) { return builder.type(id).quantization.scale(); };
  if (scale(add.coarse) < scale(add.fine)) std::swap(add.coarse, add.fine);
  const TensorType& result = builder.type(node.output());
  for (const TensorId id : {add.coarse, add.fine, node.output()}) {
    const TensorType& type = builder.type(id);
    if (!is_8_bit(type.element) || type.size() != result.size() || !(scale(id) > 0)) return std::nullopt;
  }
  if (!has_integer_recipe(*op, builder.type(add.coarse), builder.type(add.fine), result)) return std::nullopt;
  const QuantizedAdd recipe =
      QuantizedAdd::of(*op, signed_form(builder.type(add.coarse)), signed_form(builder.type(add.fine)), result);
  ew_add kernel{};
  if (ew_add_set_factors(&kernel, {recipe.b.rescale.multiplier, recipe.b.rescale.shift},
                         {recipe.rescale.multiplier, recipe.rescale.shift}) == 0) {
    return std::nullopt;
  }
  add.parameters = {"ew_add",
                    {{"coarse_zero_point", recipe.a.zero_point},
                     {"fine_zero_point", recipe.b.zero_point},
                     {"fine_unit", kernel.fine_unit},
                     {"fine", kernel.fine},
                     {"sum", factor_of(recipe.rescale)},
                     {"output", format_of(signed_form(result), op->clamp)}}};
  return add;
}

void schedule_unary(ScheduleBuilder& builder, const Node& node) {
  if (schedule_table(builder, node)) return;
  const Unary& op = *node.op.as<Unary>();
  const TensorType& input = builder.type(node.input(0));
  if (is_real(input.element) || (is_quantized(input) && op.rounding == Rounding::NearestEven)) {
    return call_unary(builder, node, "ew_map_real", {real_function(op), true});
  }
  using enum UnaryKind;
  const QuantizedUnary recipe(op, input, builder.type(node.output()));
  if (const SampledFunction* function = recipe.sampled()) {
    return call_unary(builder, node, "ew_interpolate_s16", {samples_of(builder, "samples", *function)});
  }
  if (const Rescale* factor = recipe.to_logistic_table()) {
    return call_unary(builder, node, "ew_logistic_s16", {factor_of(*factor), op.kind == Tanh}, {}, "logistic.h");
  }
  require_supported(is_quantized(input) && (op.kind == Clip || op.kind == LeakyRelu), "{} values", input.element);
  const float from = input.quantization.scale();
  const float to = builder.type(node.output()).quantization.scale();
  const Rescale rescale = Rescale::of(from / to);
  if (op.kind == Clip) return call_requantize(builder, node, rescale, rescale, {op.alpha, op.beta});
  call_requantize(builder, node, Rescale::of(from * op.alpha / to), rescale);
}

void schedule_binary(ScheduleBuilder& builder, const Node& node) {
  if (const std::optional<QuickAdd> add = QuickAdd::of(builder, node)) {
    for (const TensorId id : node.inputs) builder.require_form(id, true);
    const Address coarse = builder.read_signed(add->coarse, 0);
    const Address fine = builder.read_signed(add->fine, 0);
    return builder.call(
        "add.h", "ew_add_s8",
        {add->parameters, coarse, fine, builder.write_signed(node.output()), builder.type(node.output()).size()});
  }
  for (const TensorId id : node.inputs) builder.require_form(id, false);
  const Binary& op = *node.op.as<Binary>();
  const TensorType& a = builder.type(node.input(0));
  const TensorType& b = builder.type(node.input(1));
  const TensorType& output = builder.type(node.output());
  const bool real = is_real(a.element) || is_quantized(a) || is_quantized(b);
  if (real && schedule_table(builder, node)) return;
  const bool recipe = has_integer_recipe(op, a, b, output);
  const BinaryFunction function{op.kind, real};
  require_supported(!c_expression(function).empty() && (real || op.clamp.is_open()), "{} values", a.element);

  const ew_walk walk =
      walk_of(output.shape, broadcast_strides(a.shape, output.rank()), broadcast_strides(b.shape, output.rank()));
  std::vector<Argument> arguments = {Record{"ew_binary",
                                            {{"walk", walk},
                                             {"a", format_of(a)},
                                             {"b", format_of(b)},
                                             {"output", format_of(output, recipe ? op.clamp : Clamp{})}}}};
  if (recipe) {
    arguments.push_back(recipe_parameters(op, a, b, output));
  } else if (real) {
    arguments.insert(arguments.end(), {function, op.clamp.min, op.clamp.max});
  } else {
    arguments.push_back(function);
  }
  for (const TensorId id : node.inputs)
    arguments.push_back(builder.read(id, elementwise_lead(builder.type(id), output)));
  arguments.push_back(builder.write(node.output()));
  builder.call("binary.h", recipe ? "ew_binary_quantized" : real ? "ew_binary_real" : "ew_binary_integer", arguments);
}

void schedule_quantize(ScheduleBuilder& builder, const Node& node) {
  if (schedule_table(builder, node)) return;
  const TensorType& input = builder.type(node.input(0));
  const bool to_even = node.op.as<Quantize>()->rounding == Rounding::NearestEven;
  if (is_real(input.element) && size_of(builder.type(node.output()).element) <= 2) {
    return call_unary(builder, node, "ew_quantize_floats", {to_even});
  }
  if (is_real(input.element) || to_even) return call_unary(builder, node, "ew_map_real", {nullptr, to_even});
  const Rescale rescale =
      Rescale::of(double{input.quantization.scale()} / builder.type(node.output()).quantization.scale());
  call_requantize(builder, node, rescale, rescale);
}

void schedule_dequantize(ScheduleBuilder& builder, const Node& node) {
  call_unary(builder, node, "ew_map_real", {nullptr, false});
}

void schedule_cast(ScheduleBuilder& builder, const Node& node) {
  const TensorType& input = builder.type(node.input(0));
  const DataType output = builder.type(node.output()).element;
  if (is_integer(input.element) && is_integer(output)) return call_unary(builder, node, "ew_cast", {});
  require_supported(is_integer(input.element) && !is_quantized(input), "from {} to {}", input.element, output);
  schedule_dequantize(builder, node);
}

}  // namespace edgewise::aot
