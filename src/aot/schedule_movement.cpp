// Operators that move elements without looking at them.
#include "aot/schedulers.h"
#include "ops/gather.h"
#include "ops/movement.h"
#include "ops/resize.h"
#include "ops/strided.h"

namespace edgewise::aot {
namespace {

/// Fills the node's output from its input, read at these strides from element `start` on.
void schedule_view(ScheduleBuilder& builder, const Node& node, const Index& strides, int64_t start = 0) {
  const TensorType& output = builder.type(node.output());
  const Address from = builder.read(node.input(0)).advanced(output.element, start);
  schedule_copy(builder, output.shape, output.element, from, strides, builder.write(node.output()),
                strides_of(output.shape));
}

/// The input positions that an axis of the output takes.
struct Picks {
  int axis;
  std::vector<int32_t> sources;
};

/// One axis at a time, through scratch.
void schedule_picks(ScheduleBuilder& builder, const Node& node, const std::vector<Picks>& axes) {
  if (axes.empty()) return schedule_view(builder, node, strides_of(builder.type(node.input(0)).shape));
  TensorType type = ElementType(builder.type(node.input(0)).element).with_shape(builder.type(node.input(0)).shape);
  Address from = builder.read(node.input(0));
  for (const Picks& picks : axes) {
    const AxisSplit split(type.shape, picks.axis);
    type.shape[picks.axis] = std::ssize(picks.sources);
    const Address to =
        &picks == &axes.back() ? builder.write(node.output()) : builder.scratch(static_cast<int64_t>(type.byte_size()));
    builder.call("indexing.h", "ew_pick",
                 {builder.constant("indices", picks.sources), std::ssize(picks.sources), split.outer, split.length,
                  split.inner * element_bytes(type.element), from, to});
    from = to;
  }
}

/// Positions along one axis, as the reference kernel pads them.
std::vector<int32_t> padded_positions(const Pad& op, int axis, int64_t length) {
  Tensor positions({DataType::Int32, {length}});
  for (int64_t i = 0; i < length; ++i) positions.data<int32_t>()[i] = static_cast<int32_t>(i);
  Tensor padded({DataType::Int32, {length + op.before[axis] + op.after[axis]}});
  const Tensor* const inputs[] = {&positions};
  Tensor* const outputs[] = {&padded};
  Pad{{op.before[axis]}, {op.after[axis]}, op.mode}.run({.inputs = inputs, .outputs = outputs});
  return {padded.data<int32_t>(), padded.data<int32_t>() + padded.size()};
}

void schedule_bilinear(ScheduleBuilder& builder, const Node& node, const Resize& op) {
  const TensorType& input = builder.type(node.input(0));
  const TensorType& output = builder.type(node.output());
  const bool fixed_point = !is_real(input.element) && op.rounding != Rounding::NearestEven;
  require_supported(
      op.axes.size() == 2 && op.axes[0].axis + 1 == op.axes[1].axis && op.axes[0].taps == 2 && op.axes[1].taps == 2,
      "interpolation that is not bilinear");
  require_supported(fixed_point ? input.element == DataType::Int8 || input.element == DataType::Int16
                                : is_real(input.element) || is_quantized(input),
                    "{} values", input.element);
  std::vector<int32_t> sources = op.axes[0].sources;
  std::vector<float> weights = op.axes[0].weights;
  sources.insert(sources.end(), op.axes[1].sources.begin(), op.axes[1].sources.end());
  weights.insert(weights.end(), op.axes[1].weights.begin(), op.axes[1].weights.end());
  const int y = op.axes[0].axis;
  const Record resize{"ew_resize",
                      {{"outer", product(input.shape, 0, y)},
                       {"inner", product(input.shape, y + 2, input.rank())},
                       {"input_height", input.shape[y]},
                       {"input_width", input.shape[y + 1]},
                       {"output_height", output.shape[y]},
                       {"output_width", output.shape[y + 1]},
                       {"fixed_point", fixed_point},
                       {"input", format_of(input)},
                       {"output", format_of(output)}}};
  builder.call("resize.h", "ew_resize_linear",
               {resize, builder.constant("sources", sources), builder.constant("weights", weights),
                builder.read(node.input(0)), builder.write(node.output())});
}

}  // namespace

void schedule_copy(ScheduleBuilder& builder, const Shape& shape, DataType element, Address from,
                   const Index& from_strides, Address to, const Index& to_strides) {
  builder.call("walk.h", "ew_copy", {walk_of(shape, from_strides, to_strides), element_bytes(element), from, to});
}

void schedule_reshape(ScheduleBuilder& builder, const Node& node) { builder.alias(node.output(), node.input(0)); }

void schedule_transpose(ScheduleBuilder& builder, const Node& node) {
  const Index source = strides_of(builder.type(node.input(0)).shape);
  Index strides{};
  std::ranges::transform(node.op.as<Transpose>()->permutation, strides.begin(), [&](int axis) { return source[axis]; });
  schedule_view(builder, node, strides);
}

void schedule_slice(ScheduleBuilder& builder, const Node& node) {
  Index strides = strides_of(builder.type(node.input(0)).shape);
  int64_t start = 0;
  for (size_t i = 0; const SliceAxis& axis : node.op.as<Slice>()->axes) {
    start += axis.start * strides[i];
    strides[i++] *= axis.length > 1 ? axis.step : 1;
  }
  schedule_view(builder, node, strides, start);
}

void schedule_broadcast(ScheduleBuilder& builder, const Node& node) {
  schedule_view(builder, node,
                broadcast_strides(builder.type(node.input(0)).shape, builder.type(node.output()).rank()));
}

void schedule_concat(ScheduleBuilder& builder, const Node& node) {
  const int axis = node.op.as<Concat>()->axis;
  const TensorType& output = builder.type(node.output());
  const Index strides = strides_of(output.shape);
  const Address to = builder.write(node.output());
  int64_t position = 0;
  for (const TensorId id : node.inputs) {
    const Shape& shape = builder.type(id).shape;
    if (shape[axis] == 0) continue;
    schedule_copy(builder, shape, output.element, builder.read(id), strides_of(shape),
                  to.advanced(output.element, position * strides[axis]), strides);
    position += shape[axis];
  }
}

void schedule_pad(ScheduleBuilder& builder, const Node& node) {
  const Pad& op = *node.op.as<Pad>();
  const TensorType& input = builder.type(node.input(0));
  const TensorType& output = builder.type(node.output());
  if (op.mode != PadMode::Constant) {
    std::vector<Picks> axes;
    for (int axis = 0; axis < input.rank(); ++axis) {
      if (output.shape[axis] != input.shape[axis])
        axes.push_back({axis, padded_positions(op, axis, input.shape[axis])});
    }
    return schedule_picks(builder, node, axes);
  }
  require_supported(!input.quantization.per_axis(), "a scale for each channel");
  const Argument value = node.input(1) != kNoTensor ? Argument(builder.read(node.input(1))) : zero_of(input);
  const Address from = builder.read(node.input(0));
  const Address to = builder.write(node.output());
  builder.call("walk.h", "ew_fill", {value, element_bytes(input.element), to, output.size()});
  const Index strides = strides_of(output.shape);
  int64_t start = 0;
  for (int axis = 0; axis < input.rank(); ++axis) start += op.before[axis] * strides[axis];
  schedule_copy(builder, input.shape, input.element, from, strides_of(input.shape), to.advanced(input.element, start),
                strides);
}

void schedule_gather(ScheduleBuilder& builder, const Node& node) {
  const Gather& op = *node.op.as<Gather>();
  if (!builder.graph().is_constant(node.input(1)) || op.batch_axes > 0) return schedule_computed_gather(builder, node);
  const int64_t length = builder.type(node.input(0)).shape[op.axis];
  const ConstantValues indices(builder.graph().tensors[node.input(1)]);
  Picks picks{op.axis};
  for (int64_t i = 0; i < indices->size(); ++i) {
    const int64_t index = integer_at(*indices, i);
    require(index >= (op.wraps ? -length : 0) && index < length, "index {} is outside an axis of length {}", index,
            length);
    picks.sources.push_back(static_cast<int32_t>(index < 0 ? index + length : index));
  }
  schedule_picks(builder, node, {picks});
}

void schedule_resize(ScheduleBuilder& builder, const Node& node) {
  const Resize& op = *node.op.as<Resize>();
  if (op.interpolation != Interpolation::Nearest) return schedule_bilinear(builder, node, op);
  std::vector<Picks> axes;
  for (const ResizeAxis& axis : op.axes) axes.push_back({axis.axis, axis.sources});
  schedule_picks(builder, node, axes);
}

}  // namespace edgewise::aot
