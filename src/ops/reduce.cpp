#include "ops/reduce.h"

#include "graph/tracing.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/quantized_mean.h"
#include "ops/strided.h"

namespace edgewise {
namespace {

constexpr std::string_view kReduceNames[] = {"Sum", "Mean", "Product", "ReduceMin", "ReduceMax"};

/// Long float sums are kept in double.
template <typename Wide>
using Total = std::conditional_t<std::is_floating_point_v<Wide>, double, Wide>;

/// Sets `total = combine(total, value)` for each input value in order, starting from `first`. The totals are in
/// scratch.
template <typename Wide, typename Combine>
std::span<Total<Wide>> fold(const Operands& operands, Total<Wide> first, const Combine& combine) {
  const Tensor& input = operands.input(0);
  const std::span totals(reinterpret_cast<Total<Wide>*>(operands.scratch), operands.output().size());
  std::ranges::fill(totals, first);
  const StridedWalk walk(input.shape(),
                         {strides_of(input.shape()), broadcast_strides(operands.output().shape(), input.rank())});
  walk.for_each_row([&](const StridedWalk::Offsets& at) {
    for_each_chunk(walk.row.length, [&](int64_t start, int64_t count) {
      Wide values[kChunk];
      load_values(input, {at[0] + start, count}, values);
      for (int64_t i = 0; i < count; ++i) {
        Total<Wide>& total = totals[at[1] + (start + i) * walk.row.steps[1]];
        total = static_cast<Total<Wide>>(combine(total, values[i]));
      }
    });
  });
  return totals;
}

template <typename Wide>
std::span<Total<Wide>> totals_of(ReduceKind kind, const Operands& operands) {
  using T = Total<Wide>;
  using W = Wrapping<T>;
  const std::array<T, 2> limits = limits_of<T>(operands.input(0).element());
  // clang-format off
  switch (kind) {
    case ReduceKind::Product: return fold<Wide>(operands, 1, [](W a, W b) { return a * b; });
    case ReduceKind::Min: return fold<Wide>(operands, limits[1], [](T a, T b) { return smaller_of(a, b); });
    case ReduceKind::Max: return fold<Wide>(operands, limits[0], [](T a, T b) { return larger_of(a, b); });
    default: return fold<Wide>(operands, 0, [](W a, W b) { return a + b; });
  }
  // clang-format on
}

template <typename Wide>
void reduce(ReduceKind kind, const Operands& operands) {
  const std::span<Total<Wide>> totals = totals_of<Wide>(kind, operands);
  const int64_t count = operands.input(0).size() / std::ssize(totals);
  if (kind == ReduceKind::Mean && (count > 0 || std::is_floating_point_v<Wide>)) {
    for (Total<Wide>& total : totals) total /= static_cast<Total<Wide>>(count);
  }
  save_values(operands.output(), {0, std::ssize(totals)}, totals.data());
}

void quantized_sum(ReduceKind kind, const Operands& operands) {
  const QuantizedMean recipe = QuantizedMean::of(kind, operands.input(0).type(), operands.output().type());
  const std::span<int64_t> totals = totals_of<int64_t>(kind, operands);
  for (int64_t& total : totals) total = recipe.apply(total);
  save_stored(operands.output(), {0, std::ssize(totals)}, totals.data());
}

/// Each of the n multiplications rescales by the n-th root of the whole factor, which keeps the total in range.
void quantized_product(const Operands& operands) {
  constexpr int64_t kNoFactorYet = INT64_MIN;
  const Quantizer input = Quantizer::of(operands.input(0).type());
  const Quantizer output = Quantizer::of(operands.output().type());
  const int64_t count = operands.input(0).size() / operands.output().size();
  const Rescale rescale = Rescale::of(input.scale / std::pow(double{output.scale}, 1.0 / static_cast<double>(count)));
  const std::span<int64_t> totals = fold<int64_t>(operands, kNoFactorYet, [&](int64_t total, int64_t value) {
    const int64_t steps = ew_saturate(value - input.zero_point, 32);
    return total == kNoFactorYet ? steps : rescale.apply_wide(total * steps, Rounding::FixedPoint);
  });
  for (int64_t& total : totals) {
    total = count == 0 ? output.stored(1, Rounding::FixedPoint)
                       : output.from_steps(rescale.apply_wide(total, Rounding::FixedPoint));
  }
  save_stored(operands.output(), {0, std::ssize(totals)}, totals.data());
}

/// NaN counts as the extreme, as in NumPy.
template <typename Wide>
int64_t find_extreme(const ArgExtreme& op, const Wide* values, int64_t count) {
  int64_t best = 0;
  for (int64_t i = 1; i < count && values[best] == values[best]; ++i) {
    const bool worse = op.largest ? values[i] < values[best] : values[i] > values[best];
    if (!worse && (op.last_of_equals || values[i] != values[best])) best = i;
  }
  return best;
}

}  // namespace

std::string_view Reduce::name() const { return kReduceNames[static_cast<size_t>(kind)]; }

void Reduce::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  require_axes(axes, input);
  require_type(input.element != DataType::Bool || kind == ReduceKind::Min || kind == ReduceKind::Max, name(), input);
  Shape shape = input.shape;
  for (const int axis : axes) shape[axis] = 1;
  inference.scratch_bytes = product(shape) * sizeof(int64_t);
  inference.add_output(std::move(shape), arithmetic_output(name(), inference, input));
}

void Reduce::trace(Tracing& tracing) const {
  Extents shape = tracing.shape(0);
  for (const int axis : axes) shape[axis] = 1;
  const std::optional<Extents> values = tracing.values(0);
  if (values && kind == ReduceKind::Product && shape.product() == 1) tracing.output_values = Extents{values->product()};
  tracing.add_output(std::move(shape));
}

void Reduce::run(const Operands& operands) const {
  const TensorType& input = operands.input(0).type();
  if (is_quantized(input) && rounding != Rounding::NearestEven) {
    if (kind == ReduceKind::Sum || kind == ReduceKind::Mean) return quantized_sum(kind, operands);
    if (kind == ReduceKind::Product) return quantized_product(operands);
  }
  visit_wide(input, rounding, [&]<typename Wide>(Wide) { reduce<Wide>(kind, operands); });
}

void ArgExtreme::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  require_arithmetic(kName, input);
  require_axis(axis, input);
  const ElementType output = inference.requested_or(DataType::Int64);
  require(output == DataType::Int32 || output == DataType::Int64, "an index cannot be {}", output.element);
  Shape shape = input.shape;
  shape[axis] = 1;
  require(input.shape[axis] > 0 || product(shape) == 0, "axis {} of {} has no values to choose from", axis, input);
  inference.scratch_bytes = input.shape[axis] * sizeof(int64_t);
  inference.add_output(std::move(shape), output);
}

void ArgExtreme::trace(Tracing& tracing) const {
  Extents shape = tracing.shape(0);
  shape[axis] = 1;
  tracing.add_output(std::move(shape));
}

void ArgExtreme::run(const Operands& operands) const {
  const Tensor& input = operands.input(0);
  const AxisSplit split(input.shape(), axis);
  visit_wide(input.element(), [&]<typename Wide>(Wide) {
    auto* values = reinterpret_cast<Wide*>(operands.scratch);
    for (int64_t lane = 0; lane < split.lanes(); ++lane) {
      load_stored(input, {split.lane_start(lane), split.length, split.inner}, values);
      const int64_t best = find_extreme(*this, values, split.length);
      save_stored(operands.output(), {lane, 1}, &best);
    }
  });
}

/// A quantised product rounds in the order of its factors.
size_t Reduce::permutable_inputs(const Graph& graph, const Node& node) const {
  return kind == ReduceKind::Product && is_quantized(graph.type(node.output())) ? 0 : 1;
}

Int8Role Reduce::int8_role(const Graph&, const Node&) const {
  if (adds_up(kind)) return Int8Role::Computes;
  return kind == ReduceKind::Product ? Int8Role::Float : Int8Role::Picks;
}

}  // namespace edgewise
