// Functions of the elements of two tensors, and selections between them.
#include "aot/schedulers.h"
#include "micro/kernels/binary.h"
#include "micro/kernels/pairs.h"
#include "ops/quantized_binary.h"
#include "ops/strided.h"

namespace edgewise::aot {
namespace {

std::optional<QuickPair> quick_sum(const Binary& op, QuickPair pair, TensorType a, TensorType b,
                                   const TensorType& result) {
  int32_t coarse_sign = 1;
  int32_t fine_sign = op.kind == BinaryKind::Sub ? -1 : 1;
  if (a.quantization.scale() < b.quantization.scale()) {
    std::swap(a, b);
    std::swap(pair.first, pair.second);
    std::swap(coarse_sign, fine_sign);
  }
  const QuantizedAdd recipe = QuantizedAdd::of(op, a, b, result);
  ew_add add{};
  if (ew_add_set_factors(&add, factor_of(recipe.b.rescale), factor_of(recipe.rescale), coarse_sign, fine_sign) == 0)
    return std::nullopt;
  pair.kernel = "ew_add_s8";
  pair.parameters = {"ew_add",
                     {{"coarse_zero_point", recipe.a.zero_point},
                      {"fine_zero_point", recipe.b.zero_point},
                      {"coarse_unit", add.coarse_unit},
                      {"fine_unit", add.fine_unit},
                      {"sign", add.sign},
                      {"fine", add.fine},
                      {"sum", add.sum},
                      {"output", range_of(format_of(result, op.clamp))}}};
  return pair;
}

std::optional<QuickPair> quick_product(const Binary& op, QuickPair pair, const TensorType& a, const TensorType& b,
                                       const TensorType& result) {
  const QuantizedMul recipe = QuantizedMul::of(op, a, b, result);
  if (ew_is_fraction(recipe.rescale.multiplier, recipe.rescale.shift) == 0) return std::nullopt;
  pair.kernel = "ew_multiply_s8";
  pair.parameters = {"ew_product",
                     {{"a_zero_point", recipe.a_zero_point},
                      {"b_zero_point", recipe.b_zero_point},
                      {"factor", factor_of(recipe.rescale)},
                      {"output", range_of(format_of(result, op.clamp))}}};
  return pair;
}

std::optional<QuickPair> quick_real_pair(const Binary& op, QuickPair pair, const TensorType& a, const TensorType& b,
                                         const TensorType& result) {
  const float a_scale = a.quantization.scale();
  const float b_scale = b.quantization.scale();
  const float scale = result.quantization.scale();
  const bool multiplies = op.kind == BinaryKind::Mul;
  const float largest = multiplies ? 255 * a_scale * 255 * b_scale : 255 * (a_scale + b_scale);
  const auto [least_scale, largest_scale] = std::minmax({a_scale, b_scale, scale});
  if (least_scale < 1e-9F || largest_scale > 1e9F || largest / scale > 0x1p21F) return std::nullopt;
  pair.kernel = "ew_combine_to_even_s8";
  pair.parameters = {"ew_real_pair",
                     {{"multiplies", multiplies},
                      {"a_zero_point", a.quantization.zero_point()},
                      {"b_zero_point", b.quantization.zero_point()},
                      {"a_scale", a_scale},
                      {"b_scale", op.kind == BinaryKind::Sub ? -b_scale : b_scale},
                      {"output_scale", scale},
                      {"output", range_of(format_of(result, op.clamp, op.rounding))}}};
  return pair;
}

ew_walk broadcast_walk(const ScheduleBuilder& builder, TensorId a, TensorId b, const TensorType& output) {
  return walk_of(output.shape, broadcast_strides(builder.type(a).shape, output.rank()),
                 broadcast_strides(builder.type(b).shape, output.rank()));
}

void schedule_pair(ScheduleBuilder& builder, const Node& node, const QuickPair& pair) {
  const TensorType& result = builder.type(node.output());
  for (const TensorId id : node.inputs) builder.require_form(id, true);
  const auto read = [&](TensorId id) {
    return builder.read_signed(id, builder.type(id).size() == result.size() ? 0 : ScheduleBuilder::kApart);
  };
  Address first = read(pair.first);
  Address second = read(pair.second);
  Address output = builder.write_signed(node.output());
  if (pair.broadcasts) {
    return builder.call("pairs.h", "ew_broadcast_s8",
                        {broadcast_walk(builder, pair.first, pair.second, result), Symbol{std::string(pair.kernel)},
                         pair.parameters, first, second, output});
  }
  builder.allow_rows(rows_of(result), first, output, &second);
  builder.call("pairs.h", pair.kernel, {pair.parameters, first, second, output, TurnCount{result.size()}});
}

Record recipe_parameters(const Binary& op, const TensorType& a, const TensorType& b, const TensorType& output) {
  using enum BinaryKind;
  const QuantizedBinary recipe(op, a, b, output);
  std::vector<Field> fields = {{"kind", numbered(op.kind, op.name())}};
  if (is_one_of(op.kind, {Add, Sub, SquaredDifference}) || is_comparison(op.kind)) {
    fields.insert(fields.end(), {{"left_shift", recipe.sum().a.left_shift},
                                 {"a", factor_of(recipe.sum().a.rescale)},
                                 {"b", factor_of(recipe.sum().b.rescale)},
                                 {"result", factor_of(recipe.sum().rescale)}});
  }
  if (op.kind == PRelu) fields.push_back({"a", factor_of(recipe.rescale())});
  if (op.kind == Mul || op.kind == PRelu) fields.push_back({"result", factor_of(recipe.product().rescale)});
  if (op.kind == Div) fields.push_back({"result", factor_of(recipe.rescale())});
  return {"ew_recipe", std::move(fields)};
}

}  // namespace

std::optional<QuickPair> QuickPair::of(const ScheduleBuilder& builder, const Node& node) {
  using enum BinaryKind;
  const auto* op = node.op.as<Binary>();
  if (op == nullptr || !is_one_of(op->kind, {Add, Sub, Mul})) return std::nullopt;
  const TensorType a = signed_form(builder.type(node.input(0)));
  const TensorType b = signed_form(builder.type(node.input(1)));
  const TensorType result = signed_form(builder.type(node.output()));
  for (const TensorId id : {node.input(0), node.input(1), node.output()}) {
    const TensorType& type = builder.type(id);
    if (!is_8_bit(type.element) || type.quantization.scales.size() != 1 || !(type.quantization.scale() > 0))
      return std::nullopt;
  }
  const QuickPair pair{node.input(0), node.input(1), std::min(a.size(), b.size()) != result.size()};
  if (op->rounding == Rounding::NearestEven) return quick_real_pair(*op, pair, a, b, result);
  return op->kind == Mul ? quick_product(*op, pair, a, b, result) : quick_sum(*op, pair, a, b, result);
}

void schedule_binary(ScheduleBuilder& builder, const Node& node) {
  if (schedule_table(builder, node)) return;
  if (const std::optional<QuickPair> pair = QuickPair::of(builder, node)) return schedule_pair(builder, node, *pair);
  for (const TensorId id : node.inputs) builder.require_form(id, false);
  const Binary& op = *node.op.as<Binary>();
  const TensorType& a = builder.type(node.input(0));
  const TensorType& b = builder.type(node.input(1));
  const TensorType& output = builder.type(node.output());
  const bool real = is_real(a.element) || is_quantized(a) || is_quantized(b);
  const bool recipe = has_integer_recipe(op, a, b, output);
  require_supported(
      real || (op.kind != BinaryKind::Pow && !is_one_of(a.element, {DataType::UInt64, DataType::Complex64})),
      "{} values", a.element);
  require_supported(!is_real(a.element) || is_real(b.element), "{} with {} values", a.element, b.element);

  std::vector<Argument> arguments = {Record{"ew_binary",
                                            {{"a", format_of(a)},
                                             {"b", format_of(b)},
                                             {"output", format_of(output, recipe ? op.clamp : Clamp{})},
                                             {"walk", broadcast_walk(builder, node.input(0), node.input(1), output)}}}};
  if (recipe) {
    arguments.push_back(recipe_parameters(op, a, b, output));
  } else if (real) {
    arguments.insert(arguments.end(), {BinaryFunction{op.kind}, op.clamp.min, op.clamp.max});
  } else {
    require_supported(op.clamp.is_open() || op.clamp.min < op.clamp.max, "a clamp to one value");
    const auto limit = [&](float value) { return op.clamp.is_open() ? 0 : round_to_integer(value, op.rounding); };
    arguments.insert(arguments.end(), {numbered(op.kind, op.name()), limit(op.clamp.min), limit(op.clamp.max)});
  }
  for (const TensorId id : node.inputs)
    arguments.push_back(builder.read(id, elementwise_lead(builder.type(id), output)));
  arguments.push_back(builder.write(node.output()));
  if (recipe)
    return builder.call("binary.h", op.kind == BinaryKind::Div ? "ew_divide_quantized" : "ew_binary_quantized",
                        arguments);
  if (real) return builder.call("binary.h", "ew_binary_real", arguments);
  if (ew_divides(static_cast<int32_t>(op.kind)) != 0)
    return builder.checked_call("binary.h", "ew_binary_integer", arguments);
  builder.call("binary.h", "ew_binary_integer", arguments);
}

void schedule_select(ScheduleBuilder& builder, const Node& node) {
  const TensorType& type = builder.type(node.output());
  const Address output = builder.write(node.output());
  for (const bool wanted : {true, false}) {
    const TensorId choice = node.input(wanted ? 1 : 2);
    builder.call("walk.h", "ew_copy_where",
                 {broadcast_walk(builder, node.input(0), choice, type), wanted, element_bytes(type.element),
                  builder.read(node.input(0)), builder.read(choice), output});
  }
}

}  // namespace edgewise::aot
