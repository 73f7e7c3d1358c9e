// The StableHLO operators that have no TFLite twin. Models from JAX and PyTorch bring them.
#include "formats/tflite/lower.h"
#include "formats/tflite/operators.h"
#include "ops/compose.h"
#include "ops/gather.h"
#include "ops/movement.h"

namespace edgewise::tflite {
namespace {

/// A way to combine two values, as each of our operators names it.
struct Combiner {
  std::string_view body;
  BinaryKind binary;
  ReduceKind reduce;
  ScatterKind scatter;
};

/// The first six are in the order of REDUCE_WINDOW's enumeration, from 1.
constexpr Combiner kCombiners[] = {
    {"ADD", BinaryKind::Add, ReduceKind::Sum, ScatterKind::Add},
    {"MULTIPLY", BinaryKind::Mul, ReduceKind::Product, ScatterKind::Mul},
    {"MINIMUM", BinaryKind::Min, ReduceKind::Min, ScatterKind::Min},
    {"MAXIMUM", BinaryKind::Max, ReduceKind::Max, ScatterKind::Max},
    {"AND", BinaryKind::And, ReduceKind::Min, ScatterKind::Min},
    {"OR", BinaryKind::Or, ReduceKind::Max, ScatterKind::Max},
    {"MUL", BinaryKind::Mul, ReduceKind::Product, ScatterKind::Mul},
};

/// What a nested graph of one operator does.
const Combiner& combiner_of(const TfliteGraph& body) {
  require_supported(body.operators.size() == 1, "a body of {} operators is not supported", body.operators.size());
  const TfliteOperator& op = body.operators.front();
  const std::string name = name_of(op);
  require_supported(std::ranges::is_permutation(op.inputs, body.inputs) && op.outputs == body.outputs &&
                        op.options.activation == Activation::None && op.unread.empty(),
                    "a body that is more than a plain {} of its arguments is not supported", name);
  for (const Combiner& combiner : kCombiners) {
    for (const char* prefix : {"", "STABLEHLO_", "LOGICAL_"}) {
      if (name == prefix + std::string(combiner.body)) return combiner;
    }
  }
  fail(ErrorKind::Unsupported, "a body of {} is not supported", name);
}

/// Checks a list with `per_axis` entries for each of a tensor's axes, and that sums of them cannot overflow.
const std::vector<int64_t>& checked(const std::vector<int64_t>& values, int rank, int64_t least, int per_axis = 1) {
  require(std::ssize(values) == rank * per_axis &&
              std::ranges::all_of(values, [&](int64_t value) { return value >= least && value <= kMaxElements; }),
          "{} does not suit {} dimensions", Dims{values}, rank);
  return values;
}

TensorId pad_axis(Lowering& graph, TensorId x, int axis, int64_t before, int64_t after, TensorId value) {
  Pad pad{Shape(graph.rank(x)), Shape(graph.rank(x))};
  pad.before[axis] = std::max<int64_t>(before, 0);
  pad.after[axis] = std::max<int64_t>(after, 0);
  const int64_t length = std::max<int64_t>(graph.dimension(x, axis) + before + after, 0);
  if (before > 0 || after > 0) x = graph.add(pad, {x, value});
  return slice(graph, x, axis, length > 0 ? pad.before[axis] - before : 0, length);
}

/// Puts `gap` values between neighbours, then pads the ends; a negative amount crops.
TensorId spread_axis(Lowering& graph, TensorId x, int axis, int64_t gap, int64_t before, int64_t after,
                     TensorId value) {
  if (Shape shape = graph.shape(x); gap > 0 && shape[axis] > 1) {
    shape[axis] *= gap + 1;
    x = reshape(graph, pad_axis(graph, unsqueeze(graph, x, axis + 1), axis + 1, 0, gap, value), shape);
    x = slice(graph, x, axis, 0, shape[axis] - gap);
  }
  return pad_axis(graph, x, axis, before, after, value);
}

TensorId scalar_operand(Lowering& graph, size_t index) {
  return reshape(graph, unquantized(graph, graph.input(index)), {});
}

/// 0, step, 2 * step, ... along one axis.
TensorId multiples(Lowering& graph, int axis, int rank, int64_t count, int64_t step) {
  return binary_scalar(graph, BinaryKind::Mul, iota_along(graph, axis, rank, count, DataType::Int64),
                       static_cast<double>(step));
}

/// One axis at a time, gathers each window and reduces it.
void reduce_windows(Lowering& graph, TensorId x, const Combiner& combiner, const Shape& sizes, const Shape& strides,
                    const Shape& dilations) {
  const int rank = graph.rank(x);
  for (const Shape* values : {&sizes, &strides, &dilations}) checked(*values, rank, 1);
  for (int axis = 0; axis < rank; ++axis) {
    if (sizes[axis] == 1 && strides[axis] == 1) continue;
    const int64_t slack = graph.dimension(x, axis) - (sizes[axis] - 1) * dilations[axis] - 1;
    const int64_t count = slack < 0 ? 0 : slack / strides[axis] + 1;
    const TensorId taps = binary(graph, BinaryKind::Add, multiples(graph, 0, 2, count, strides[axis]),
                                 multiples(graph, 1, 2, count > 0 ? sizes[axis] : 1, dilations[axis]));
    x = reduce(graph, combiner.reduce, graph.add(Gather{axis}, {x, taps}), {axis + 1}, false);
  }
  graph.set_output(binary(graph, combiner.binary, x, scalar_operand(graph, 1)));
}

/// Gather and scatter pair each element of a tensor of windows with one of the operand. This finds which.
class IndexMap {
 public:
  IndexMap(Lowering& graph, const Options& options)
      : graph_(graph), options_(options), operand_(graph.shape(graph.input(0))) {
    TensorId indices = cast(graph, graph.input(1), DataType::Int64);
    if (options.index_vector_axis == graph.rank(indices)) indices = unsqueeze(graph, indices, -1);
    starts_ = move_axis(graph, indices, options.index_vector_axis, -1);
    require(graph.dimension(starts_, -1) == std::ssize(options.index_map), "{} does not fit the index map {}",
            graph.type(indices), Dims{options.index_map});
    const size_t kept_axes = operand_.size() - resolve_axes(options.collapsed_axes, graph.rank(graph.input(0))).size();
    const int rank = graph.rank(starts_) - 1 + static_cast<int>(kept_axes);
    window_axes_ = resolve_axes(options.window_axes, rank);
    require(window_axes_.size() == kept_axes, "the window axes {} do not fit {}", Dims{options.window_axes},
            Dims{operand_});
    for (int axis = 0, next = 0; axis < rank; ++axis) {
      batch_shape_.push_back(std::ranges::count(window_axes_, axis) > 0 ? 1 : graph.dimension(starts_, next++));
    }
  }

  /// Where each window starts along an axis of the operand.
  TensorId start(int axis) const {
    const auto entry = std::ranges::find(options_.index_map, axis);
    if (entry == options_.index_map.end()) return filled_with(graph_, 0, {DataType::Int64, batch_shape_});
    return reshape(graph_, slice(graph_, starts_, -1, entry - options_.index_map.begin(), 1), batch_shape_);
  }

  /// The axis of the windows that runs along an axis of the operand, unless that is collapsed.
  std::optional<int> window_axis(int axis) const {
    const std::vector<int> collapsed = resolve_axes(options_.collapsed_axes, static_cast<int>(operand_.size()));
    if (std::ranges::count(collapsed, axis) > 0) return std::nullopt;
    return window_axes_[axis - (std::ranges::lower_bound(collapsed, axis) - collapsed.begin())];
  }

  /// Adds the offsets within a window of this length.
  TensorId coordinate(int axis, TensorId start, int64_t length) const {
    const std::optional<int> along = window_axis(axis);
    if (!along) return start;
    return binary(graph_, BinaryKind::Add, start, multiples(graph_, *along, graph_.rank(start), length, 1));
  }

  /// Extends a row-major position in the operand by the next axis.
  TensorId descend(TensorId position, int axis, TensorId coordinate) const {
    return binary(graph_, BinaryKind::Add,
                  binary_scalar(graph_, BinaryKind::Mul, position, static_cast<double>(operand_[axis])), coordinate);
  }

  TensorId origin() const { return filled_with(graph_, 0, {DataType::Int64, batch_shape_}); }

 private:
  Lowering& graph_;
  const Options& options_;
  Shape operand_;
  TensorId starts_;  ///< [batch..., entry of the index map]
  std::vector<int> window_axes_;
  Shape batch_shape_;  ///< Of the windows, with 1 for each of their own axes.
};

TensorId bounded(Lowering& graph, TensorId x, int64_t last) {
  return binary_scalar(graph, BinaryKind::Max, binary_scalar(graph, BinaryKind::Min, x, static_cast<double>(last)), 0);
}

}  // namespace

void lower_dilate(Lowering& graph, const OperatorView&) {
  TensorId x = unquantized(graph, graph.input(0));
  const std::vector<int64_t> dilations = checked(graph.integers(graph.input(1)), graph.rank(x), 1);
  const TensorId value = scalar_operand(graph, 2);
  for (int axis = 0; axis < graph.rank(x); ++axis) x = spread_axis(graph, x, axis, dilations[axis] - 1, 0, 0, value);
  graph.set_output(x);
}

void lower_stablehlo_pad(Lowering& graph, const OperatorView& op) {
  TensorId x = unquantized(graph, graph.input(0));
  const int rank = graph.rank(x);
  const Shape& gaps = checked(op.options.pad_interior, rank, 0);
  const Shape& low = checked(op.options.pad_low, rank, -kMaxElements);
  const Shape& high = checked(op.options.pad_high, rank, -kMaxElements);
  const TensorId value = scalar_operand(graph, 1);
  for (int axis = 0; axis < rank; ++axis) x = spread_axis(graph, x, axis, gaps[axis], low[axis], high[axis], value);
  graph.set_output(x);
}

void lower_reduce_window(Lowering& graph, const OperatorView& op) {
  const int32_t function = op.options.reduce_function;
  require_supported(function >= 1 && function <= 6, "reduction {} is not supported", function);
  const auto list = [&](size_t index) { return graph.integers(graph.input(index)); };
  reduce_windows(graph, unquantized(graph, graph.input(0)), kCombiners[function - 1], list(2), list(3), list(4));
}

void lower_stablehlo_reduce_window(Lowering& graph, const OperatorView& op) {
  const Options& options = op.options;
  TensorId x = unquantized(graph, graph.input(0));
  const int rank = graph.rank(x);
  const auto or_ones = [&](const Shape& values) { return values.empty() ? Shape(rank, 1) : values; };
  const Shape dilations = checked(or_ones(options.base_dilations), rank, 1);
  const Shape padding =
      options.window_padding.empty() ? Shape(2L * rank) : checked(options.window_padding, rank, -kMaxElements, 2);
  const TensorId value = scalar_operand(graph, 1);
  for (int axis = 0; axis < rank; ++axis) {
    x = spread_axis(graph, x, axis, dilations[axis] - 1, padding[2L * axis], padding[2L * axis + 1], value);
  }
  reduce_windows(graph, x, combiner_of(op.nested(options.subgraph)), options.window_sizes,
                 or_ones(options.window_strides), or_ones(options.window_dilations));
}

/// A window that would leave the operand is moved inside it.
void lower_stablehlo_gather(Lowering& graph, const OperatorView& op) {
  const TensorId x = unquantized(graph, graph.input(0));
  const Shape& sizes = checked(op.options.window_sizes, graph.rank(x), 0);
  const IndexMap map(graph, op.options);
  TensorId position = map.origin();
  for (int axis = 0; axis < graph.rank(x); ++axis) {
    const int64_t last_start = graph.dimension(x, axis) - sizes[axis];
    require(last_start >= 0, "windows of {} do not fit {}", Dims{sizes}, graph.type(x));
    position =
        map.descend(position, axis, map.coordinate(axis, bounded(graph, map.start(axis), last_start), sizes[axis]));
  }
  graph.set_output(graph.add(Gather{}, {reshape(graph, x, {graph.size(x)}), position}));
}

/// An update that falls outside the operand goes to a spare last element, and is lost.
void lower_stablehlo_scatter(Lowering& graph, const OperatorView& op) {
  const TensorId x = unquantized(graph, graph.input(0));
  const TensorId updates = unquantized(graph, graph.input(2));
  const IndexMap map(graph, op.options);
  TensorId position = map.origin();
  TensorId inside = graph.add_scalar(1, DataType::Bool);
  for (int axis = 0; axis < graph.rank(x); ++axis) {
    const std::optional<int> along = map.window_axis(axis);
    const TensorId coordinate = map.coordinate(axis, map.start(axis), along ? graph.dimension(updates, *along) : 1);
    const TensorId nearest = bounded(graph, coordinate, graph.dimension(x, axis) - 1);
    inside = binary(graph, BinaryKind::And, inside, binary(graph, BinaryKind::Equal, coordinate, nearest));
    position = map.descend(position, axis, nearest);
  }
  position = graph.add(Select{}, {inside, position, graph.add_scalar(-1, DataType::Int64)});
  const TfliteGraph& body = op.nested(op.options.subgraph);
  require_supported(!body.operators.empty() || (body.inputs.size() == 2 && body.outputs == std::vector{body.inputs[1]}),
                    "an empty body that does not give the update is not supported");
  const ScatterNd scatter{body.operators.empty() ? ScatterKind::Replace : combiner_of(body).scatter};
  const TensorId flat = graph.add(Pad{{0}, {1}}, {reshape(graph, x, {graph.size(x)})});
  const TensorId result = graph.add(scatter, {flat, unsqueeze(graph, position, -1), updates});
  graph.set_output(reshape(graph, slice(graph, result, 0, 0, graph.size(x)), graph.shape(x)));
}

}  // namespace edgewise::tflite
