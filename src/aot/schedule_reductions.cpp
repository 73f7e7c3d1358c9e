// Pools, and the operators that look along an axis.
#include "aot/c_text.h"
#include "aot/schedulers.h"
#include "micro/kernels/reduce.h"
#include "micro/kernels/softmax.h"
#include "ops/cum_sum.h"
#include "ops/normalize.h"
#include "ops/pool.h"
#include "ops/quantized_mean.h"
#include "ops/selection.h"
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

/// The kernels that search compare stored values.
void require_ranks(const TensorType& type) {
  require_supported(type.element != DataType::UInt64 && type.quantization.scale() > 0, "{} values", type.element);
}

Record reduction_of(const ew_reduction& r) {
  return {"ew_reduction",
          {{"outer", r.outer},
           {"runs", r.runs},
           {"middle", r.middle},
           {"length", r.length},
           {"inner", r.inner},
           {"input", r.input},
           {"output", r.output}}};
}

/// Adds up each channel of one int8 image, which can be done by rows, and starts a part of the layer for the rest.
Address schedule_totals(ScheduleBuilder& builder, const Node& node) {
  const TensorType& type = builder.type(node.input(0));
  const int64_t channels = type.shape.back();
  Address input = builder.read(node.input(0));
  const Address totals = builder.scratch(4 * channels);
  Address output = totals;
  RowForm rows = rows_of(type);
  rows.accumulates = true;
  builder.allow_rows(rows, input, output);
  builder.call("reduce.h", "ew_sum_pixels_s8", {channels, IsFirstTurn{}, input, TurnCount{type.size()}, output});
  builder.begin_part();
  builder.keep(totals);
  return totals;
}

bool has_small_totals(const TensorType& type) {
  return type.element == DataType::Int8 && type.rank() >= 3 && type.shape[0] == 1 &&
         type.size() / type.shape.back() < 1 << 22;
}

bool covers(const ew_axis& axis) {
  return axis.output == 1 && axis.size == axis.input && axis.dilation == 1 && axis.padding == 0;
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
  if (!real && average && has_small_totals(input) && covers(window.y) && covers(window.x)) {
    const Address totals = schedule_totals(builder, node);
    return builder.call("reduce.h", "ew_average_totals_s8",
                        {format_of(output, op.clamp, op.rounding), input.size() / output.size(), totals,
                         builder.write(node.output()), output.size()});
  }

  std::array<int64_t, 4> counted{};
  for (size_t i = 0; i < 2 * op.counted_padding.size(); ++i) counted[i] = op.counted_padding[i / 2][i % 2];
  require_supported(std::ranges::max(counted) <= INT16_MAX, "so much padding");
  const TensorType stored = as_signed ? signed_form(output) : output;
  const Record pool{
      "ew_pool",
      {{"window", TurnWindow{window}},
       {"average", average},
       {"counted", Record{.fields = {{"", counted[0]}, {"", counted[1]}, {"", counted[2]}, {"", counted[3]}}}},
       {"output", format_of(stored, real ? Clamp{} : op.clamp, op.rounding)}}};
  const auto size = static_cast<int64_t>(size_of(input.element));
  const int64_t lead = input.element == output.element ? lead_of(window, {.input_size = size, .output_size = size})
                                                       : ScheduleBuilder::kApart;
  Address from = as_signed ? builder.read_signed(node.input(0), lead) : builder.read(node.input(0), lead);
  Address to = as_signed ? builder.write_signed(node.output()) : builder.write(node.output());
  if (window.batch == 1 && std::ranges::max(counted) == 0) builder.allow_rows({window.y}, from, to);
  if (!real)
    return builder.call("pool.h", stored.element == DataType::Int8 ? "ew_pool_s8" : "ew_pool_integer",
                        {pool, from, to});
  builder.call("pool.h", "ew_pool_real", {pool, format_of(input), op.clamp.min, op.clamp.max, from, to});
}

void schedule_reduce(ScheduleBuilder& builder, const Node& node) {
  const Reduce& op = *node.op.as<Reduce>();
  const TensorType& input = builder.type(node.input(0));
  const TensorType& output = builder.type(node.output());
  const bool on_reals =
      is_real(input.element) ||
      (is_quantized(input) && (op.rounding == Rounding::NearestEven || op.kind == ReduceKind::Product));
  const bool rescales = !on_reals && is_quantized(input) && adds_up(op.kind);
  require_supported(on_reals || rescales || (ElementType(input) == output && input.element != DataType::UInt64),
                    "{} values", input.element);
  ew_reduction reduction{1, 1, 1, 1, 1, format_of(input), format_of(output)};
  for (int axis = input.rank(); axis-- > 0;) {
    const int reduced = std::ranges::count(op.axes, axis) > 0 ? 1 : 0;
    require_supported(ew_reduction_add(&reduction, static_cast<int32_t>(input.shape[axis]), reduced) != 0,
                      "more than two separate runs of axes");
  }
  if (!rescales) {
    return builder.call("reduce.h", on_reals ? "ew_reduce_real" : "ew_reduce_integer",
                        {reduction_of(reduction), numbered(op.kind, op.name()), builder.read(node.input(0)),
                         builder.write(node.output())});
  }
  const bool per_channel =
      has_small_totals(input) && reduction.inner == input.shape.back() && reduction.inner == output.size();
  const Address from = per_channel ? schedule_totals(builder, node) : builder.read(node.input(0));
  if (per_channel) {
    reduction.input.type = EW_INT32;
    reduction.input.zero_point *= std::exchange(reduction.length, 1);
  }
  builder.call("reduce.h", "ew_sum_quantized",
               {reduction_of(reduction), factor_of(QuantizedMean::of(op.kind, input, output).rescale), from,
                builder.write(node.output())});
}

void schedule_cum_sum(ScheduleBuilder& builder, const Node& node) {
  const CumSum& op = *node.op.as<CumSum>();
  builder.call("lanes.h", "ew_running_sums",
               {lanes_of(builder, node, op.axis, op.axis, format_of(builder.type(node.output()))), false, op.exclusive,
                op.reverse, builder.read(node.input(0)), builder.write(node.output())});
}

void schedule_top_k(ScheduleBuilder& builder, const Node& node) {
  const TopK& op = *node.op.as<TopK>();
  require_ranks(builder.type(node.input(0)));
  builder.call("lanes.h", "ew_top_values",
               {lanes_of(builder, node, op.axis, op.axis, {.type = type_code(op.index_type)}), op.count, op.largest,
                builder.read(node.input(0)), builder.write(node.outputs[0]), builder.write(node.outputs[1])});
}

void schedule_integer_l2_normalize(ScheduleBuilder& builder, const Node& node) {
  const TensorType& output = builder.type(node.output());
  require_supported(output.element == DataType::Int8, "{} values", output.element);
  builder.call("lanes.h", "ew_unit_length_s8",
               {lanes_of(builder, node, output.rank() - 1, output.rank() - 1, format_of(output)),
                builder.read(node.input(0), 0), builder.write(node.output())});
}

void schedule_arg_extreme(ScheduleBuilder& builder, const Node& node) {
  const ArgExtreme& op = *node.op.as<ArgExtreme>();
  require_ranks(builder.type(node.input(0)));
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
                 {Record{"ew_binary", {{"a", format}, {"b", format}, {"output", format}, {"walk", walk}}},
                  BinaryFunction{kind}, -INFINITY, INFINITY, output, builder.read(id), output});
  }
}

void schedule_softmax(ScheduleBuilder& builder, const Node& node) {
  const Softmax& op = *node.op.as<Softmax>();
  const TensorType& input = builder.type(node.input(0));
  const TensorType& output = builder.type(node.output());
  const SoftmaxRecipe recipe = softmax_recipe(op, input, output);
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
  if (op.logarithm) return builder.call("softmax.h", "ew_log_softmax_8", {lanes, factor, from, to});
  const auto length = static_cast<int32_t>(input.shape[op.axis]);
  const ew_lanes sizes{static_cast<int32_t>(input.size() / length), length, 1, format_of(input), format_of(output)};
  if (recipe == SoftmaxRecipe::Bits8 && in_order && ew_suits_softmax_rows(&sizes) != 0) {
    std::vector<int32_t> powers(EW_POWERS);
    ew_fill_powers(&factor, powers.data());
    return builder.call("softmax.h", "ew_softmax_rows_s8", {lanes, builder.constant("powers", powers), from, to});
  }
  if (recipe == SoftmaxRecipe::Bits8) return builder.call("softmax.h", "ew_softmax_8", {lanes, factor, from, to});
  builder.call("softmax.h", "ew_softmax_16",
               {lanes, factor, samples_of(builder, "exponentials", softmax_exponential()),
                samples_of(builder, "reciprocals", softmax_reciprocal()), from, to});
}

}  // namespace edgewise::aot
