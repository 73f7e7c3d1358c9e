#include <cmath>

#include "formats/onnx/lower/attention.h"
#include "formats/onnx/lower/lowerings.h"
#include "ops/gather.h"
#include "ops/scatter.h"
#include "ops/selection.h"
#include "ops/suppression.h"

namespace edgewise::onnx {
namespace {

/// Sets the output of ScatterElements or ScatterNd, whose kind is filled in from the attribute "reduction".
template <typename Scatter>
void scatter(NodeLowering& node, Scatter op) {
  using enum ScatterKind;
  constexpr ScatterKind kKinds[] = {Replace, Add, Mul, Min, Max, Add};
  constexpr size_t kMean = 5;
  const size_t reduction = node.choice("reduction", {"none", "add", "mul", "min", "max", "mean"});
  op.kind = kKinds[reduction];
  const Value data = node.input(0);
  const Value indices = node.input(1);
  const Value updates = node.input(2);
  if (reduction != kMean) return node.set_output(data.apply(op, {indices, updates}));

  require(data.element() != DataType::Bool, "bool values have no mean");
  const bool is_real = is_float(data.element());
  const DataType wide = is_real                              ? DataType::Float64
                        : data.element() == DataType::UInt64 ? DataType::UInt64
                                                             : DataType::Int64;
  const Value one = node.scalar(1, wide);
  const auto total = [&](Value first, Value rest) { return first.apply(op, {indices, rest}); };
  const Value counts = total(one.broadcast(data.shape()), one.broadcast(updates.shape()));
  const Value first = data.cast(wide);
  const Value rest = updates.cast(wide);
  if (is_real) return node.set_output((total(first, rest) / counts).cast(data.element()));

  // The sum of 64-bit integers can overflow where their mean cannot, so high and low halves are summed apart.
  constexpr double kHalf = 0x1p32;
  const auto half_sum = [&](BinaryKind part) { return total(first.binary(part, kHalf), rest.binary(part, kHalf)); };
  const Value high = half_sum(BinaryKind::FloorDiv);
  const Value low = high.binary(BinaryKind::FloorMod, counts) * kHalf + half_sum(BinaryKind::FloorMod);
  const Value mean = high.binary(BinaryKind::FloorDiv, counts) * kHalf + low.binary(BinaryKind::FloorDiv, counts);
  node.set_output(mean.cast(data.element()));
}

/// For an operator with an optional axis, which otherwise works on the flattened input. Its outputs are dynamic, so no
/// node may follow it, and it keeps the input's type.
std::pair<Value, int> input_and_axis(const NodeLowering& node) {
  const Value x = node.raw(0).with_quantization({});
  return node.has("axis") ? std::pair(x, x.axis(node.integer("axis"))) : std::pair(x.flatten(), 0);
}

}  // namespace

void lower_gather(NodeLowering& node) {
  // A float16 table stays as it is stored: only the rows that are read get widened.
  const Value x = node.raw(0).is_constant() && is_float(node.raw(0).element()) ? node.raw(0) : node.data(0);
  node.set_output(x.apply(Gather{x.axis(node.integer("axis", 0))}, {node.input(1)}));
}

void lower_gather_elements(NodeLowering& node) {
  const Value x = node.data(0);
  node.set_output(x.apply(GatherElements{x.axis(node.integer("axis", 0))}, {node.input(1)}));
}

void lower_gather_nd(NodeLowering& node) {
  const Value x = node.data(0);
  node.set_output(x.apply(GatherNd{x.axis(node.integer("batch_dims", 0))}, {node.input(1)}));
}

void lower_scatter_elements(NodeLowering& node) {
  scatter(node, ScatterElements{node.raw(0).axis(node.integer("axis", 0))});
}

void lower_scatter_nd(NodeLowering& node) { scatter(node, ScatterNd{}); }

void lower_tensor_scatter(NodeLowering& node) {
  const Value cache = node.input(0);
  const Value update = node.input(1);
  const int axis = cache.axis(node.integer("axis", -2));
  const bool is_circular = node.choice("mode", {"linear", "circular"}) == 1;
  if (!is_circular && axis == 2 && cache.rank() == 4 && cache.element() == DataType::Float32 && node.has_input(2)) {
    const Value starts = node.input(2).binary(BinaryKind::Max, -1).binary(BinaryKind::Min, kMaxElements * 1.0);
    return node.set_output(append_to_cache(cache, update, starts, cache.dimension(2)));
  }
  Value positions = node.iota(update.dimension(axis)).along(axis, cache.rank());
  if (node.has_input(2)) positions = positions + node.input(2).along(0, cache.rank());
  if (is_circular) {
    positions = positions.binary(BinaryKind::FloorMod, cache.dimension(axis));
  }
  node.set_output(cache.apply(ScatterElements{axis}, {positions.broadcast(update.shape()), update}));
}

void lower_reverse_sequence(NodeLowering& node) {
  const Value x = node.data(0);
  const int time_axis = x.axis(node.integer("time_axis", 0));
  const Value lengths = node.input(1).along(x.axis(node.integer("batch_axis", 1)), x.rank());
  const Value steps = node.iota(x.dimension(time_axis)).along(time_axis, x.rank());
  const Value sources = (steps < lengths).select(lengths - 1 - steps, steps);
  node.set_output(x.apply(GatherElements{time_axis}, {sources.broadcast(x.shape())}));
}

void lower_one_hot(NodeLowering& node) {
  const int64_t depth = node.input_integer(1);
  const Value indices = node.input(0).cast(DataType::Int64);
  const int axis = resolve_axis(node.integer("axis", -1), indices.rank() + 1);
  const Value classes = (indices < 0).select(indices + static_cast<double>(depth), indices).unsqueeze(axis);
  const Value off_and_on = node.raw(2).reshape({2});
  node.set_raw_output(
      0, classes.equals(node.iota(depth).along(axis, classes.rank())).select(off_and_on.at(0, 1), off_and_on.at(0, 0)));
}

void lower_trilu(NodeLowering& node) {
  const Value x = node.input(0);
  // Two vectors of int32 are compared, so only the bools have the matrix's size. Clamping keeps their order.
  constexpr double kFurthest = kMaxElements;
  const auto clamped = [](Value v) { return v.binary(BinaryKind::Max, -kFurthest).binary(BinaryKind::Min, kFurthest); };
  Value diagonal = node.iota(x.dimension(-2)).unsqueeze(1);
  if (node.has_input(1)) diagonal = clamped(diagonal + clamped(node.input(1).reshape({})));
  diagonal = diagonal.cast(DataType::Int32);
  const Value columns = node.iota(x.dimension(-1), DataType::Int32);
  node.set_output((node.flag("upper", true) ? columns < diagonal : columns > diagonal).select(x.constant(0), x));
}

void lower_top_k(NodeLowering& node) {
  const Value x = node.input(0);
  node.ignore({"sorted"});  // Without it any order will do, and ours is always sorted.
  const int64_t count = node.has("k") ? node.integer("k") : node.input_integer(1);
  node.set_outputs(x.apply_many(TopK{x.axis(node.integer("axis", -1)), count, node.flag("largest", true)}));
}

void lower_non_zero(NodeLowering& node) {
  const Value x = node.input(0);
  node.set_raw_output(0, (x.rank() == 0 ? x.flatten() : x).apply(NonZero{.transposed = true}));
}

void lower_compress(NodeLowering& node) {
  const auto [x, axis] = input_and_axis(node);
  node.set_raw_output(0, x.apply(Compress{axis}, {node.input(1)}));
}

void lower_unique(NodeLowering& node) {
  const auto [x, axis] = input_and_axis(node);
  node.lowering().set_outputs(ids_of(x.apply_many(Unique{axis, node.flag("sorted", true)})));
}

void lower_non_max_suppression(NodeLowering& node) {
  const Suppression rule{node.input_integer(2, 0), static_cast<float>(node.input_number(3, 0)),
                         static_cast<float>(node.input_number(4, -INFINITY))};
  Value boxes = node.input(0);
  if (node.flag("center_point_box")) {
    const Value centres = boxes.slice(-1, 0, 2);
    const Value half_sizes = boxes.slice(-1, 2, 2) * 0.5;
    boxes = concat({centres - half_sizes, centres + half_sizes}, -1);
  }
  node.set_raw_output(0, boxes.apply(NonMaxSuppression{rule}, {node.input(1)}));
}

}  // namespace edgewise::onnx
