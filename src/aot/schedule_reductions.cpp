// Pools, and the operators that look along an axis.
#include "aot/c_text.h"
#include "aot/schedulers.h"
#include "ops/normalize.h"
#include "ops/pool.h"
#include "ops/quantized_mean.h"
#include "ops/softmax_recipe.h"
#include "ops/strided.h"

namespace edgewise::aot {
namespace {

/// Along the axes [first, last].
Record lanes_of(ScheduleBuilder& builder, const Node& node, int first, int last, const ew_format& output_format) {
  const TensorType& input = builder.type(node.input(0));
  return {"ew_lanes",
          {{"outer", product(input.shape, 0, first)},
           {"length", product(input.shape, first, last + 1)},
           {"inner", product(input.shape, last + 1, input.rank())},
           {"input", format_of(input)},
           {"output", output_format}}};
}

/// The first and the last of some axes, which must be neighbours but for those of length 1.
std::pair<int, int> run_of_axes(const std::vector<int>& axes, const Shape& shape) {
  std::vector<int> long_axes = axes;
  std::erase_if(long_axes, [&](int axis) { return shape[axis] == 1; });
  if (long_axes.empty()) return {0, -1};
  for (int axis = long_axes.front(); axis < long_axes.back(); ++axis) {
    require_supported(shape[axis] == 1 || std::ranges::count(axes, axis) > 0, "axes that are not neighbours");
  }
  return {long_axes.front(), long_axes.back()};
}

}  // namespace

void schedule_pool(ScheduleBuilder& builder, const Node& node) {
  const Pool& op = *node.op.as<Pool>();
  const TensorType& input = builder.type(node.input(0));
  const TensorType& output = builder.type(node.output());
  const ew_window window = window_of(op.window, input.shape, output.shape);
  const bool average = op.kind == PoolKind::Average;
  // A maximum commutes with any rising map, so one that keeps its scale can work on stored values, of either sign.
  const bool keeps_scale = ElementType(input) == output && input.quantization.scale() > 0;
  const bool real = is_real(input.element) ||
                    (is_quantized(input) && op.rounding == Rounding::NearestEven && (average || !keeps_scale));
  const bool as_signed = !real && !average;
  require_supported(real || is_quantized(output) || op.clamp.is_open(), "a clamp on plain integers");
  require_supported(
      real || !average || (int64_t{window.y.size} * window.x.size << 8 * size_of(input.element)) < INT32_MAX,
      "an average over so many values");
  builder.require_form(node.input(0), as_signed);

  std::array<int64_t, 4> counted{};
  for (size_t i = 0; i < 2 * op.counted_padding.size(); ++i) counted[i] = op.counted_padding[i / 2][i % 2];
  require_supported(std::ranges::max(counted) <= INT16_MAX, "so much padding");
  const TensorType stored = as_signed ? signed_form(output) : output;
  const Record pool{
      "ew_pool",
      {{"window", window},
       {"average", average},
       {"counted", Record{.fields = {{"", counted[0]}, {"", counted[1]}, {"", counted[2]}, {"", counted[3]}}}},
       {"output", format_of(stored, real ? Clamp{} : op.clamp, op.rounding)}}};
  const auto size = static_cast<int64_t>(size_of(input.element));
  const int64_t lead = input.element == output.element ? lead_of(window, {.input_size = size, .output_size = size})
                                                       : ScheduleBuilder::kApart;
  const Address from = as_signed ? builder.read_signed(node.input(0), lead) : builder.read(node.input(0), lead);
  const Address to = as_signed ? builder.write_signed(node.output()) : builder.write(node.output());
  if (!real)
    return builder.call("pool.h", stored.element == DataType::Int8 ? "ew_pool_s8" : "ew_pool_integer",
                        {pool, from, to});
  builder.call("pool.h", "ew_pool_real", {pool, format_of(input), op.clamp.min, op.clamp.max, from, to});
}

void schedule_reduce(ScheduleBuilder& builder, const Node& node) {
  const Reduce& op = *node.op.as<Reduce>();
  const TensorType& input = builder.type(node.input(0));
  const TensorType& output = builder.type(node.output());
  require_supported(op.kind != ReduceKind::Product, "any type");
  const auto [first, last] = run_of_axes(op.axes, input.shape);
  const bool sums = op.kind == ReduceKind::Sum || op.kind == ReduceKind::Mean;
  const bool on_reals = is_real(input.element) || (is_quantized(input) && op.rounding == Rounding::NearestEven);
  require_supported(on_reals || (sums ? is_quantized(input) || op.kind == ReduceKind::Sum
                                      : size_of(input.element) <= 2 && ElementType(input) == output),
                    "{} values", input.element);

  const Record lanes = lanes_of(builder, node, first, last, format_of(output));
  const Address from = builder.read(node.input(0));
  const Address to = builder.write(node.output());
  if (on_reals || !sums) {
    const char* kind = std::array{"SUM", "MEAN", "", "MIN", "MAX"}[static_cast<size_t>(op.kind)];
    return builder.call("lanes.h", "ew_reduce_real", {lanes, Symbol{fmt::format("EW_REDUCE_{}", kind)}, from, to});
  }
  const Argument factor =
      is_quantized(input) ? Argument(factor_of(QuantizedMean::of(op.kind, input, output).rescale)) : nullptr;
  builder.call("lanes.h", "ew_sum_integer", {lanes, factor, from, to});
}

void schedule_arg_extreme(ScheduleBuilder& builder, const Node& node) {
  const ArgExtreme& op = *node.op.as<ArgExtreme>();
  const TensorType& input = builder.type(node.input(0));
  require_supported(is_real(input.element) || (size_of(input.element) <= 2 && input.quantization.scale() > 0),
                    "{} values", input.element);
  const ew_format format{.type = type_code(builder.type(node.output()).element)};
  builder.call("lanes.h", "ew_find_extreme",
               {lanes_of(builder, node, op.axis, op.axis, format), op.largest, op.last_of_equals,
                builder.read(node.input(0)), builder.write(node.output())});
}

void schedule_normalize(ScheduleBuilder& builder, const Node& node) {
  const Normalize& op = *node.op.as<Normalize>();
  const TensorType& type = builder.type(node.output());
  const auto [first, last] = run_of_axes(op.axes, type.shape);
  const Address input = builder.read(node.input(0));
  const Address output = builder.write(node.output());
  builder.call("normalize.h", "ew_normalize_f32",
               {lanes_of(builder, node, first, last, format_of(type)), op.subtract_mean, op.epsilon, input, output});
  for (const auto& [id, kind] :
       {std::pair(node.input(1), BinaryKind::Mul), std::pair(node.input(2), BinaryKind::Add)}) {
    if (id == kNoTensor) continue;
    const ew_walk walk =
        walk_of(type.shape, strides_of(type.shape), broadcast_strides(builder.type(id).shape, type.rank()));
    const ew_format format = format_of(type);
    builder.call("binary.h", "ew_binary_real",
                 {Record{"ew_binary", {{"walk", walk}, {"a", format}, {"b", format}, {"output", format}}},
                  BinaryFunction{kind, true}, -INFINITY, INFINITY, output, builder.read(id), output});
  }
}

void schedule_softmax(ScheduleBuilder& builder, const Node& node) {
  const Softmax& op = *node.op.as<Softmax>();
  const TensorType& input = builder.type(node.input(0));
  const TensorType& output = builder.type(node.output());
  const SoftmaxRecipe recipe = softmax_recipe(op, input, output);
  require_supported(recipe == SoftmaxRecipe::Real || !op.logarithm, "a quantised logarithm");
  const Record lanes = lanes_of(builder, node, op.axis, op.axis, format_of(output));
  const bool in_order = product(input.shape, op.axis + 1, input.rank()) == 1 && input.element == output.element;
  const Address from = builder.read(node.input(0), in_order ? 0 : ScheduleBuilder::kApart);
  const Address to = builder.write(node.output());
  if (recipe == SoftmaxRecipe::Real) {
    return builder.call("real_softmax.h", "ew_softmax_real",
                        {lanes, op.beta, Symbol{is_quantized(output) ? "ew_exact_exp" : "expf"},
                         op.logarithm ? Argument(Symbol{"logf"}) : nullptr, from, to});
  }
  const ew_factor factor = factor_of(softmax_factor(op, input));
  if (recipe == SoftmaxRecipe::Bits8) return builder.call("softmax.h", "ew_softmax_8", {lanes, factor, from, to});
  builder.call("softmax.h", "ew_softmax_16",
               {lanes, factor, samples_of(builder, "exponentials", softmax_exponential()),
                samples_of(builder, "reciprocals", softmax_reciprocal()), from, to});
}

}  // namespace edgewise::aot
