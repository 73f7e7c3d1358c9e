#include <cmath>

#include "formats/onnx/lower/lowerings.h"
#include "ops/normalize.h"
#include "ops/pool.h"

namespace edgewise::onnx {
namespace {

float epsilon_of(const NodeLowering& node) { return node.number("epsilon", 1e-5F); }

Value normalize(Value x, const Integers& axes, float epsilon, Value scale, Value bias, bool subtract_mean = true) {
  const auto like_x = [&](Value operand) { return operand ? operand.cast(x.element()) : operand; };
  return x.apply(Normalize{resolve_axes(axes, x.rank()), epsilon, subtract_mean}, {like_x(scale), like_x(bias)});
}

/// The mean and the variance, with the axes kept.
std::pair<Value, Value> moments(Value x, const Integers& axes) {
  // The second step makes the mean of equal values exact.
  const Value estimate = x.reduce(ReduceKind::Mean, axes);
  const Value mean = estimate + (x - estimate).reduce(ReduceKind::Mean, axes);
  return {mean, (x - mean).unary(UnaryKind::Square).reduce(ReduceKind::Mean, axes)};
}

/// Scale and bias are inputs 1 and 2. The mean, if it is subtracted, and the inverse deviation are optional outputs.
void normalize_layer(NodeLowering& node, bool subtract_mean) {
  const Value x = node.input(0);
  const Integers axes = x.axes_from(x.axis(node.integer("axis", -1)));
  node.set_output(normalize(x, axes, epsilon_of(node), node.input(1), node.optional_input(2), subtract_mean));
  // Statistics are computed in float32 at least, so their type matters only where they are outputs.
  const int64_t stash_type = node.integer("stash_type", 1);
  require_supported(!(node.has_output(1) || node.has_output(2)) || data_type(stash_type) == DataType::Float32,
                    "the stash_type {} is not supported", stash_type);
  const Normalize op{resolve_axes(axes, x.rank()), epsilon_of(node), subtract_mean};
  set_statistics(node, x, op, subtract_mean ? std::optional<size_t>(1) : std::nullopt, subtract_mean ? 2 : 1);
}

/// Whether x * factor - offset is as good as (x - mean) * factor, where offset is mean * factor. The first form rounds
/// to the offset's last digit, which must be small beside normalised values.
bool is_small_offset(Value offset) {
  constexpr double kMostDeviations = 64;
  return offset.is_constant() &&
         std::ranges::all_of(offset.numbers(), [](double value) { return std::abs(value) <= kMostDeviations; });
}

}  // namespace

void set_statistics(NodeLowering& node, Value x, const Normalize& op, std::optional<size_t> mean_output,
                    size_t inverse_deviation_output) {
  if (!node.has_output(inverse_deviation_output) && !(mean_output && node.has_output(*mean_output))) return;
  const Integers axes(op.axes.begin(), op.axes.end());
  const auto [mean, variance] = moments(x, axes);
  const Value spread = op.subtract_mean ? variance : x.unary(UnaryKind::Square).reduce(ReduceKind::Mean, axes);
  if (mean_output) node.set_raw_output(*mean_output, mean.cast(DataType::Float32));
  node.set_raw_output(inverse_deviation_output, (spread + op.epsilon).unary(UnaryKind::Rsqrt).cast(DataType::Float32));
}

void lower_batch_normalization(NodeLowering& node) {
  // Before opset 14 it is further outputs that ask for training, and those are refused. The parameters' shapes show
  // what `spatial` says.
  node.ignore({"is_test", "spatial"});
  const float momentum = node.number("momentum", 0.9F);
  const Value x = node.input(0);
  const auto parameter = [&](size_t index) { return node.input(index).cast(x.element()); };
  Value mean = parameter(3);
  Value variance = parameter(4);
  if (node.flag("training_mode")) {
    Integers axes = x.axes_from(2);
    axes.push_back(0);
    const auto [batch_mean, batch_variance] = moments(x, axes);
    mean = batch_mean.flatten();
    variance = batch_variance.flatten();
    node.set_raw_output(1, (parameter(3) * momentum + mean * (1 - momentum)).cast(node.raw(3).element()));
    node.set_raw_output(2, (parameter(4) * momentum + variance * (1 - momentum)).cast(node.raw(4).element()));
  }
  // With spatial=0, up to opset 8, there are parameters for every position, not only for every channel.
  const auto spread = [&](Value values) {
    return values.rank() == 1 && x.rank() > 2 ? values.along(1, x.rank()) : values;
  };
  const Value factor = parameter(1) / (variance + epsilon_of(node)).unary(UnaryKind::Sqrt);
  const Value offset = mean * factor;
  node.set_output(is_small_offset(offset) ? x * spread(factor) + spread(parameter(2) - offset)
                                          : (x - spread(mean)) * spread(factor) + spread(parameter(2)));
}

void lower_instance_normalization(NodeLowering& node) {
  const Value x = node.input(0);
  node.set_output(normalize(x, x.axes_from(2), epsilon_of(node), node.input(1).along(1, x.rank()),
                            node.input(2).along(1, x.rank())));
}

void lower_group_normalization(NodeLowering& node) {
  const Value x = node.input(0);
  node.ignore({"stash_type"});  // Statistics are computed in float32 at least.
  const int64_t groups = node.count("num_groups");
  const int64_t channels = x.dimension(1);
  require(channels % groups == 0, "{} channels cannot form {} groups", channels, groups);
  // Opset 18 has a scale and a bias per group, and opset 21 per channel.
  const auto grouped = [&](Value values) { return values.reshape({groups, values.size() / groups, 1}); };
  const Value input = x.reshape({x.dimension(0), groups, channels / groups, x.flatten_at(2).dimension(1)});
  node.set_output(
      normalize(input, {2, 3}, epsilon_of(node), grouped(node.input(1)), grouped(node.input(2))).reshape(x.shape()));
}

void lower_layer_normalization(NodeLowering& node) { normalize_layer(node, true); }

void lower_rms_normalization(NodeLowering& node) { normalize_layer(node, false); }

void lower_mean_variance_normalization(NodeLowering& node) {
  const Value x = node.input(0);
  const Integers axes = node.has("axes") ? node.integers("axes") : Integers{0, 2, 3};
  const auto [mean, variance] = moments(x, axes.empty() ? x.axes_from(0) : axes);
  node.set_output((x - mean) / (variance.unary(UnaryKind::Sqrt) + node.number("epsilon", 1e-9F)));
}

void lower_lp_normalization(NodeLowering& node) {
  const Value x = node.input(0);
  const int64_t p = node.integer("p", 2);
  require(p == 1 || p == 2, "p must be 1 or 2, not {}", p);
  const Value sum =
      x.unary(p == 1 ? UnaryKind::Abs : UnaryKind::Square).reduce(ReduceKind::Sum, {node.integer("axis", -1)});
  const Value norm = p == 1 ? sum : sum.unary(UnaryKind::Sqrt);
  node.set_output(x / norm.equals(0).select(norm.constant(1), norm));
}

/// Pools the squares along the channels, seen as the one row of an image.
void lower_lrn(NodeLowering& node) {
  const Value x = node.input(0).channels_last();
  const int64_t size = node.count("size");
  const WindowAxis channels{.size = size, .pad_before = (size - 1) / 2, .pad_after = size / 2};
  const Pool pool{PoolKind::Average, {{}, channels}, {{0, 0}, {channels.pad_before, channels.pad_after}}};
  const Value means =
      x.unary(UnaryKind::Square).flatten_at(x.rank() - 1).unsqueeze(1).unsqueeze(3).apply(pool).reshape(x.shape());
  const Value base = means * node.number("alpha", 1e-4F) + node.number("bias", 1);
  node.set_output((x / base.binary(BinaryKind::Pow, node.number("beta", 0.75F))).channels_first());
}

}  // namespace edgewise::onnx
