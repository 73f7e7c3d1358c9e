// Pools, resizing, and the operators that trade space for depth or batch.
#include "base/checked.h"
#include "formats/tflite/lower.h"
#include "formats/tflite/resampling.h"
#include "formats/tflite/windows.h"
#include "ops/compose.h"
#include "ops/movement.h"

namespace edgewise::tflite {
namespace {

TensorId pool(Lowering& graph, const OperatorView& op, PoolKind kind, TensorId x, Clamp clamp) {
  const Window window = window_over(graph.extents(x), Shape{op.options.filter_h, op.options.filter_w}, op.options);
  return graph.add(Pool{.kind = kind, .window = window, .clamp = clamp}, {x});
}

/// The operands of SPACE_TO_BATCH_ND and its inverse.
struct Blocks {
  explicit Blocks(const Lowering& graph)
      : shape(graph.shape(graph.input(0))),
        sizes(graph.integers(graph.input(1))),
        margins(graph.integers(graph.input(2))),
        axes(static_cast<int>(sizes.size())) {
    require(sizes.size() < shape.size() && margins.size() == 2 * sizes.size(), "blocks of {} do not fit the shape {}",
            Dims{sizes}, Dims{shape});
    for (const int64_t size : sizes) require(size > 0 && size <= kMaxElements, "a block has the size {}", size);
    for (const int64_t margin : margins) require(margin >= 0 && margin <= kMaxElements, "a margin is {}", margin);
  }

  int64_t depth() const { return product(shape, axes + 1, static_cast<int>(shape.size())); }

  Shape shape;
  std::vector<int64_t> sizes;
  std::vector<int64_t> margins;  ///< Before and after each spatial axis.
  int axes;
};

Extent divide_exactly(Extent length, int64_t block) {
  require(block > 0 && length % block == 0, "blocks of {} do not divide {}", block, length);
  return length / block;
}

}  // namespace

void lower_pool(Lowering& graph, const OperatorView& op, PoolKind kind) {
  const TensorId x = operand(graph, 0);
  graph.set_output(
      pool(graph, op, kind, reinterpret(graph, x, {graph.element(x), op.output().quantization}), op.clamp()));
}

void lower_l2_pool(Lowering& graph, const OperatorView& op) {
  const TensorId mean = pool(graph, op, PoolKind::Average, unary(graph, UnaryKind::Square, graph.input(0)), {});
  const TensorId root = unary(graph, UnaryKind::Sqrt, mean);
  const Clamp clamp = op.clamp();
  graph.set_output(clamp.is_open() ? root : unary(graph, UnaryKind::Clip, root, clamp.min, clamp.max));
}

void lower_resize(Lowering& graph, const OperatorView& op, Interpolation interpolation) {
  const TensorId x = operand(graph, 0);
  const Extents shape = shape_of_rank(graph, x, 4);
  const Extents size = graph.traced_integers(graph.input(1));
  require(size.size() == 2 && size[0] > 0 && size[1] > 0 && shape[1] > 0 && shape[2] > 0, "cannot resize {} to {}",
          shape, size);
  const Extents output{shape[0], size[0], size[1], shape[3]};
  const DataType element = graph.element(x);
  validate({element, output.current()});
  const auto make = [interpolation, element, options = op.options](const Shape& lengths) {
    return Resize{interpolation,
                  {resampling_table(1, lengths[0], lengths[1], interpolation, element, options),
                   resampling_table(2, lengths[2], lengths[3], interpolation, element, options)}};
  };
  graph.set_output(graph.add(Op::varying({{shape[1], size[0], shape[2], size[1]}, output, make}), {x}));
}

void lower_space_to_depth(Lowering& graph, const OperatorView& op) {
  const Extents in = shape_of_rank(graph, graph.input(0), 4);
  const int64_t block = op.options.block_size;
  const Extent height = divide_exactly(in[1], block);
  const Extent width = divide_exactly(in[2], block);
  const TensorId cut = reshape(graph, graph.input(0), {in[0], height, block, width, block, in[3]});
  graph.set_output(reshape(graph, move_axis(graph, cut, 2, 3), {in[0], height, width, block * block * in[3]}));
}

void lower_depth_to_space(Lowering& graph, const OperatorView& op) {
  const Extents in = shape_of_rank(graph, graph.input(0), 4);
  const int64_t block = op.options.block_size;
  const Extent depth = divide_exactly(divide_exactly(in[3], block), block);
  const TensorId cut = reshape(graph, graph.input(0), {in[0], in[1], in[2], block, block, depth});
  graph.set_output(reshape(graph, move_axis(graph, cut, 2, 3), {in[0], in[1] * block, in[2] * block, depth}));
}

void lower_space_to_batch(Lowering& graph, const OperatorView&) {
  const Blocks blocks(graph);
  Pad pad{Shape(blocks.shape.size()), Shape(blocks.shape.size())};
  for (int i = 0; i < blocks.axes; ++i) {
    pad.before[i + 1] = blocks.margins[2 * i];
    pad.after[i + 1] = blocks.margins[2 * i + 1];
  }
  const TensorId padded = graph.add(pad, {graph.input(0)});
  // From [batch, (outer, inner)..., depth] to [inner..., batch, outer..., depth].
  Shape result = graph.shape(padded);
  Shape cut = {result[0]};
  std::vector<int> order(2 * blocks.axes + 2);
  for (int i = 0; i < blocks.axes; ++i) {
    result[i + 1] = divide_exactly(result[i + 1], blocks.sizes[i]);
    cut.insert(cut.end(), {result[i + 1], blocks.sizes[i]});
    order[i] = 2 * i + 2;
    order[blocks.axes + 1 + i] = 2 * i + 1;
  }
  cut.push_back(blocks.depth());
  order.back() = 2 * blocks.axes + 1;
  result[0] = checked_multiply(result[0], product(blocks.sizes));
  graph.set_output(reshape(graph, transpose(graph, reshape(graph, padded, cut), order), result));
}

void lower_batch_to_space(Lowering& graph, const OperatorView&) {
  const Blocks blocks(graph);
  // From [inner..., batch, outer..., depth] to [batch, (outer, inner)..., depth].
  Shape whole = blocks.shape;
  whole[0] = divide_exactly(whole[0], product(blocks.sizes));
  Shape cut = blocks.sizes;
  cut.insert(cut.end(), whole.begin(), whole.begin() + blocks.axes + 1);
  cut.push_back(blocks.depth());
  std::vector<int> order = {blocks.axes};
  for (int i = 0; i < blocks.axes; ++i) {
    order.insert(order.end(), {blocks.axes + 1 + i, i});
    whole[i + 1] *= blocks.sizes[i];
  }
  order.push_back(2 * blocks.axes + 1);
  const TensorId merged = reshape(graph, transpose(graph, reshape(graph, graph.input(0), cut), order), whole);
  Slice crop;
  for (const int64_t length : whole) crop.axes.push_back({0, length});
  for (int i = 0; i < blocks.axes; ++i) {
    crop.axes[i + 1] = {blocks.margins[2 * i], whole[i + 1] - blocks.margins[2 * i] - blocks.margins[2 * i + 1]};
  }
  graph.set_output(graph.add(crop, {merged}));
}

}  // namespace edgewise::tflite
