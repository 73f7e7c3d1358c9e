// Pools, and the operators that look along an axis.
#include "aot/c_text.h"
#include "aot/emit.h"
#include "base/text.h"
#include "ops/normalize.h"
#include "ops/pool.h"
#include "ops/quantized_mean.h"
#include "ops/softmax_recipe.h"
#include "ops/strided.h"

namespace edgewise::aot {
namespace {

/// Along the axes [first, last].
std::string lanes_of(Listing& listing, const Node& node, int first, int last, const std::string& output_format) {
  const TensorType& input = listing.type(node.input(0));
  return listing.parameters("ew_lanes", {fmt::format(".outer = {}", product(input.shape, 0, first)),
                                         fmt::format(".length = {}", product(input.shape, first, last + 1)),
                                         fmt::format(".inner = {}", product(input.shape, last + 1, input.rank())),
                                         ".input = " + c_format(input), ".output = " + output_format});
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

ew_window window_of(const Window& window, const Shape& input, const Shape& output) {
  require_supported(window.size() == 2, "a window over {} axes", window.size());
  const auto narrow = [](int64_t value) { return static_cast<int32_t>(value); };
  const auto axis = [&](size_t i) -> ew_axis {
    const WindowAxis& a = window[i];
    const int64_t reach = std::max({a.extent() + a.dilation, a.stride, std::abs(a.pad_before), std::abs(a.pad_after)});
    require_supported(reach <= 1 << 28 && a.dilation * product(input, static_cast<int>(i) + 2, 4) <= 1 << 28,
                      "a window that reaches {} positions", reach);
    return {narrow(input[i + 1]), narrow(output[i + 1]), narrow(a.size),
            narrow(a.stride),     narrow(a.dilation),    narrow(a.pad_before)};
  };
  return {narrow(input[0]), axis(0), axis(1), narrow(input[3]), narrow(output[3])};
}

void emit_pool(Listing& listing, const Node& node) {
  const Pool& op = *node.op.as<Pool>();
  const TensorType& input = listing.type(node.input(0));
  const TensorType& output = listing.type(node.output());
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
  listing.require_form(node.input(0), as_signed);

  std::array<int64_t, 4> counted{};
  for (size_t i = 0; i < 2 * op.counted_padding.size(); ++i) counted[i] = op.counted_padding[i / 2][i % 2];
  require_supported(std::ranges::max(counted) <= INT16_MAX, "so much padding");
  const TensorType stored = as_signed ? signed_form(output) : output;
  const std::string pool = listing.parameters(
      "ew_pool", {".window = " + c_window(window), fmt::format(".average = {:d}", average),
                  fmt::format(".counted = {{{}, {}, {}, {}}}", counted[0], counted[1], counted[2], counted[3]),
                  ".output = " + c_format(stored, real ? Clamp{} : op.clamp, op.rounding)});
  const auto size = static_cast<int64_t>(size_of(input.element));
  const int64_t lead =
      input.element == output.element ? lead_of(window, {.input_size = size, .output_size = size}) : Listing::kApart;
  const std::string from = as_signed ? listing.read_signed(node.input(0), lead) : listing.read(node.input(0), lead);
  const std::string to = as_signed ? listing.write_signed(node.output()) : listing.write(node.output());
  if (!real)
    return listing.call("pool.h", stored.element == DataType::Int8 ? "ew_pool_s8" : "ew_pool_integer",
                        {pool, from, to});
  listing.call("pool.h", "ew_pool_real",
               {pool, "&(const ew_format)" + c_format(input), c_float(op.clamp.min), c_float(op.clamp.max), from, to});
}

void emit_reduce(Listing& listing, const Node& node) {
  const Reduce& op = *node.op.as<Reduce>();
  const TensorType& input = listing.type(node.input(0));
  const TensorType& output = listing.type(node.output());
  require_supported(op.kind != ReduceKind::Product, "any type");
  const auto [first, last] = run_of_axes(op.axes, input.shape);
  const bool sums = op.kind == ReduceKind::Sum || op.kind == ReduceKind::Mean;
  const bool on_reals = is_real(input.element) || (is_quantized(input) && op.rounding == Rounding::NearestEven);
  require_supported(on_reals || (sums ? is_quantized(input) || op.kind == ReduceKind::Sum
                                      : size_of(input.element) <= 2 && ElementType(input) == output),
                    "{} values", input.element);

  const std::string lanes = lanes_of(listing, node, first, last, c_format(output));
  const std::string from = listing.read(node.input(0));
  const std::string to = listing.write(node.output());
  if (on_reals || !sums) {
    const char* kind = std::array{"SUM", "MEAN", "", "MIN", "MAX"}[static_cast<size_t>(op.kind)];
    return listing.call("lanes.h", "ew_reduce_real", {lanes, fmt::format("EW_REDUCE_{}", kind), from, to});
  }
  const std::string factor =
      is_quantized(input) ? "&(const ew_factor)" + c_factor(QuantizedMean::of(op.kind, input, output).rescale) : "NULL";
  listing.call("lanes.h", "ew_sum_integer", {lanes, factor, from, to});
}

void emit_arg_extreme(Listing& listing, const Node& node) {
  const ArgExtreme& op = *node.op.as<ArgExtreme>();
  const TensorType& input = listing.type(node.input(0));
  require_supported(is_real(input.element) || (size_of(input.element) <= 2 && input.quantization.scale() > 0),
                    "{} values", input.element);
  const std::string format = fmt::format("{{.type = {}}}", type_constant(listing.type(node.output()).element));
  listing.call("lanes.h", "ew_find_extreme",
               {lanes_of(listing, node, op.axis, op.axis, format), op.largest ? "1" : "0",
                op.last_of_equals ? "1" : "0", listing.read(node.input(0)), listing.write(node.output())});
}

void emit_normalize(Listing& listing, const Node& node) {
  const Normalize& op = *node.op.as<Normalize>();
  const TensorType& type = listing.type(node.output());
  const auto [first, last] = run_of_axes(op.axes, type.shape);
  const std::string input = listing.read(node.input(0));
  const std::string output = listing.write(node.output());
  listing.call("normalize.h", "ew_normalize_f32",
               {lanes_of(listing, node, first, last, c_format(type)), op.subtract_mean ? "1" : "0", c_float(op.epsilon),
                input, output});
  for (const auto& [id, expression] : {std::pair(node.input(1), "a * b"), std::pair(node.input(2), "a + b")}) {
    if (id == kNoTensor) continue;
    const std::string walk =
        c_walk(type.shape, strides_of(type.shape), broadcast_strides(listing.type(id).shape, type.rank()));
    const std::string format = c_format(type);
    listing.call("binary.h", "ew_binary_real",
                 {listing.parameters("ew_binary",
                                     {".walk = " + walk, ".a = " + format, ".b = " + format, ".output = " + format}),
                  listing.function("float", "float a, float b", expression), "-INFINITY", "INFINITY", output,
                  listing.read(id), output});
  }
}

void emit_softmax(Listing& listing, const Node& node) {
  const Softmax& op = *node.op.as<Softmax>();
  const TensorType& input = listing.type(node.input(0));
  const TensorType& output = listing.type(node.output());
  const SoftmaxRecipe recipe = softmax_recipe(op, input, output);
  require_supported(recipe == SoftmaxRecipe::Real || !op.logarithm, "a quantised logarithm");
  const std::string lanes = lanes_of(listing, node, op.axis, op.axis, c_format(output));
  const bool in_order = product(input.shape, op.axis + 1, input.rank()) == 1 && input.element == output.element;
  const std::string from = listing.read(node.input(0), in_order ? 0 : Listing::kApart);
  const std::string to = listing.write(node.output());
  if (recipe == SoftmaxRecipe::Real) {
    return listing.call("real_softmax.h", "ew_softmax_real",
                        {lanes, c_float(op.beta), is_quantized(output) ? "ew_exact_exp" : "expf",
                         op.logarithm ? "logf" : "NULL", from, to});
  }
  const std::string factor = "&(const ew_factor)" + c_factor(softmax_factor(op, input));
  if (recipe == SoftmaxRecipe::Bits8) return listing.call("softmax.h", "ew_softmax_8", {lanes, factor, from, to});
  listing.call("softmax.h", "ew_softmax_16",
               {lanes, factor, samples_of(listing, "exponentials", softmax_exponential()),
                samples_of(listing, "reciprocals", softmax_reciprocal()), from, to});
}

}  // namespace edgewise::aot
