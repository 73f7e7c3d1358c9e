// Slices. Where only an offset is computed at run time, they gather, so that one plan serves every offset.
#include "formats/tflite/lower.h"
#include "ops/compose.h"
#include "ops/gather.h"
#include "ops/movement.h"

namespace edgewise::tflite {
namespace {

/// Takes `length` positions along the gather's axis, from the one that entry `entry` of the vector `starts` gives.
TensorId gather_run(Lowering& graph, TensorId x, const Gather& gather, TensorId starts, int64_t entry, Extent length) {
  const TensorId start = unquantized(graph, slice(graph, starts, 0, entry, 1));
  return graph.add(gather, {x, binary(graph, BinaryKind::Add, start, iota(graph, length, graph.element(start)))});
}

/// STRIDED_SLICE, whose operands and masks have an entry for each term of a Python subscript.
class Subscript {
 public:
  Subscript(Lowering& graph, const Options& options)
      : graph_(graph), options_(options), strides_(graph.integers(graph.input(3))), terms_(std::ssize(strides_)) {
    require(terms_ < 32 && graph.shape(graph.input(1)) == Shape{terms_} && graph.shape(graph.input(2)) == Shape{terms_},
            "begin, end and strides do not fit together");
  }

  TensorId apply() {
    x_ = graph_.input(0);
    input_ = graph_.extents(x_);
    bool has_ellipsis = false;
    for (int term = 0; term < terms_; ++term) {
      if (has(options_.ellipsis_mask, term)) {
        require(!std::exchange(has_ellipsis, true), "a subscript has two ellipses");
        keep_all_but(axes_after(term));
      } else if (has(options_.new_axis_mask, term)) {
        output_.push_back(1);
      } else {
        require(next_axis() < std::ssize(input_), "a subscript has too many terms for {}", input_);
        if (has(options_.shrink_axis_mask, term)) {
          take_index(term);
        } else {
          take_range(term);
        }
      }
    }
    keep_all_but(0);
    return reshape(graph_, slice(graph_, x_, parts_), output_);
  }

 private:
  static bool has(int32_t mask, int term) { return (mask >> term & 1) != 0; }
  int next_axis() const { return static_cast<int>(parts_.size()); }
  Extent bound(size_t operand, int term) const {
    return std::clamp<Extent>(graph_.traced_integers(graph_.input(operand))[term], -2 * kMaxElements, 2 * kMaxElements);
  }

  int64_t axes_after(int ellipsis) const {
    int64_t count = 0;
    for (int term = ellipsis + 1; term < terms_; ++term) count += has(options_.new_axis_mask, term) ? 0 : 1;
    return count;
  }

  void keep_all_but(int64_t later_axes) {
    while (next_axis() + later_axes < std::ssize(input_)) {
      output_.push_back(input_[next_axis()]);
      parts_.push_back({0, output_.back()});
    }
  }

  void take_index(int term) {
    Extent index;
    if (!has(options_.begin_mask, term) && graph_.is_known(graph_.input(1))) {
      index = bound(1, term);
    } else if (!has(options_.begin_mask, term)) {
      x_ = gather_run(graph_, x_, {next_axis()}, graph_.input(1), term, 1);
    }
    parts_.push_back({index < 0 ? index + input_[next_axis()] : index, 1});
  }

  void take_range(int term) {
    const Extent length = input_[next_axis()];
    const int64_t step = std::clamp(strides_[term], -kMaxElements, kMaxElements);
    require(step != 0, "a stride is 0");
    const Extent first = step > 0 ? Extent(0) : length - 1;
    const Extent past_last = step > 0 ? length : Extent(-1);
    const auto resolve = [&](Extent index) {
      return std::clamp(index < 0 ? index + length : index, std::min(first, past_last), std::max(first, past_last));
    };
    const Extent begin = has(options_.begin_mask, term) ? first : resolve(bound(1, term));
    const Extent offset = options_.end_is_offset ? begin : Extent();
    const Extent end = has(options_.end_mask, term) ? past_last : resolve(bound(2, term) + offset);
    const Extent span = std::max<Extent>(step > 0 ? end - begin : begin - end, 0);
    const Extent count = (span + std::abs(step) - 1) / std::abs(step);
    parts_.push_back({count > 0 ? begin : Extent(), count, step});
    output_.push_back(count);
  }

  Lowering& graph_;
  const Options& options_;
  std::vector<int64_t> strides_;
  int64_t terms_;
  TensorId x_ = kNoTensor;
  Extents input_;
  std::vector<AxisPart> parts_;
  Extents output_;
};

}  // namespace

void lower_slice(Lowering& graph, const OperatorView&) {
  TensorId x = graph.input(0);
  const Extents shape = graph.extents(x);
  const TensorId starts = graph.input(1);
  const Extents sizes = graph.traced_integers(graph.input(2));
  require(sizes.size() == shape.size() && graph.size(starts) == std::ssize(shape), "begin and size do not fit {}",
          shape);
  if (!graph.is_known(starts) && std::ranges::none_of(sizes, [](Extent size) { return size == -1; })) {
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      require(sizes[axis] >= 0 && sizes[axis] <= shape[axis], "cannot take {} from {}", sizes, shape);
      if (sizes[axis] != shape[axis])
        x = gather_run(graph, x, {.axis = axis, .wraps = false}, starts, axis, sizes[axis]);
    }
    return graph.set_output(x);
  }
  std::vector<AxisPart> parts;
  for (const Extent start : graph.traced_integers(starts)) {
    const size_t axis = parts.size();
    require(start >= 0, "a slice begins at {}", start);
    parts.push_back({start, sizes[axis] == -1 ? shape[axis] - start : sizes[axis]});
  }
  graph.set_output(slice(graph, x, parts));
}

void lower_strided_slice(Lowering& graph, const OperatorView& op) {
  graph.set_output(Subscript(graph, op.options).apply());
}

void lower_reverse(Lowering& graph, const OperatorView&) {
  TensorId x = graph.input(0);
  for (const int axis : resolve_axes(graph.integers(graph.input(1)), graph.rank(x))) {
    const Extent length = graph.extent(x, axis);
    if (length > 1) x = slice(graph, x, axis, length - 1, length, -1);
  }
  graph.set_output(x);
}

void lower_reverse_sequence(Lowering& graph, const OperatorView& op) {
  const TensorId x = graph.input(0);
  const int rank = graph.rank(x);
  const int axis = resolve_axis(op.options.axis, rank);
  Shape per_batch(rank, 1);
  per_batch[resolve_axis(op.options.batch_axis, rank)] = graph.dimension(x, op.options.batch_axis);
  const TensorId lengths = reshape(graph, graph.input(1), per_batch);
  const TensorId position = iota_along(graph, axis, rank, graph.dimension(x, axis), graph.element(lengths));
  const TensorId mirrored = binary(graph, BinaryKind::Sub, binary_scalar(graph, BinaryKind::Sub, lengths, 1), position);
  const TensorId source = graph.add(Select{}, {binary(graph, BinaryKind::Less, position, lengths), mirrored, position});
  graph.set_output(graph.add(GatherElements{axis}, {x, broadcast(graph, source, graph.shape(x))}));
}

void lower_dynamic_update_slice(Lowering& graph, const OperatorView&) {
  const TensorId x = graph.input(0);
  const TensorId update =
      reinterpret(graph, graph.input(1), {graph.element(graph.input(1)), graph.type(x).quantization});
  const Shape whole = graph.shape(x);
  const Shape part = shape_of_rank(graph, update, graph.rank(x));
  // Only the axes up to the last partial one need coordinates.
  int axes = graph.rank(x);
  while (axes > 0 && part[axes - 1] == whole[axes - 1]) --axes;
  if (axes == 0) return graph.set_output(update);
  const DataType index_type = graph.element(graph.input(2));
  Shape grid(part.begin(), part.begin() + axes);
  grid.push_back(1);
  std::vector<int64_t> last_starts;
  std::vector<TensorId> coordinates;
  for (int axis = 0; axis < axes; ++axis) {
    require(part[axis] <= whole[axis], "an update of {} does not fit in {}", Dims{part}, Dims{whole});
    last_starts.push_back(whole[axis] - part[axis]);
    coordinates.push_back(broadcast(graph, iota_along(graph, axis, axes + 1, part[axis], index_type), grid));
  }
  TensorId starts = binary_scalar(graph, BinaryKind::Max, slice(graph, graph.input(2), 0, 0, axes), 0);
  starts = binary(graph, BinaryKind::Min, starts, graph.add_integers({index_type, {axes}}, last_starts));
  graph.set_output(
      graph.add(ScatterNd{}, {x, binary(graph, BinaryKind::Add, concat(graph, coordinates, -1), starts), update}));
}

}  // namespace edgewise::tflite
