// Operators that move elements without looking at them.
#include "aot/c_text.h"
#include "aot/emit.h"
#include "base/text.h"
#include "micro/kernels/walk.h"
#include "ops/gather.h"
#include "ops/movement.h"
#include "ops/resize.h"
#include "ops/strided.h"

namespace edgewise::aot {
namespace {

/// Fills the node's output from its input, read at these strides from element `start` on.
void emit_view(Listing& listing, const Node& node, const Index& strides, int64_t start = 0) {
  const TensorType& output = listing.type(node.output());
  const std::string from = advanced(listing.read(node.input(0)), output.element, start);
  emit_copy(listing, output.shape, output.element, from, strides, listing.write(node.output()),
            strides_of(output.shape));
}

/// The input positions that an axis of the output takes.
struct Picks {
  int axis;
  std::vector<int32_t> sources;
};

/// One axis at a time, through scratch.
void emit_picks(Listing& listing, const Node& node, const std::vector<Picks>& axes) {
  if (axes.empty()) return emit_view(listing, node, strides_of(listing.type(node.input(0)).shape));
  TensorType type = ElementType(listing.type(node.input(0)).element).with_shape(listing.type(node.input(0)).shape);
  std::string from = listing.read(node.input(0));
  for (const Picks& picks : axes) {
    const AxisSplit split(type.shape, picks.axis);
    type.shape[picks.axis] = std::ssize(picks.sources);
    const std::string to =
        &picks == &axes.back() ? listing.write(node.output()) : listing.scratch(static_cast<int64_t>(type.byte_size()));
    listing.call(
        "walk.h", "ew_gather",
        {listing.constant("indices", picks.sources), std::to_string(picks.sources.size()), std::to_string(split.outer),
         std::to_string(split.length), std::to_string(split.inner * size_of(type.element)), from, to});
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

void emit_bilinear(Listing& listing, const Node& node, const Resize& op) {
  const TensorType& input = listing.type(node.input(0));
  const TensorType& output = listing.type(node.output());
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
  const std::string resize = listing.parameters(
      "ew_resize",
      {fmt::format(".outer = {}, .inner = {}", product(input.shape, 0, y), product(input.shape, y + 2, input.rank())),
       fmt::format(".input_height = {}, .input_width = {}", input.shape[y], input.shape[y + 1]),
       fmt::format(".output_height = {}, .output_width = {}", output.shape[y], output.shape[y + 1]),
       fmt::format(".fixed_point = {:d}", fixed_point), ".input = " + c_format(input),
       ".output = " + c_format(output)});
  listing.call("resize.h", "ew_resize_linear",
               {resize, listing.constant("sources", sources), listing.constant("weights", weights),
                listing.read(node.input(0)), listing.write(node.output())});
}

}  // namespace

std::string advanced(const std::string& pointer, DataType element, int64_t count, bool writable) {
  return count == 0 ? pointer
                    : fmt::format("({}{}*){} + {}", writable ? "" : "const ", c_type(element), pointer, count);
}

std::string c_walk(const Shape& shape, const Index& a, const Index& b) {
  ew_walk walk{};
  for (size_t i = shape.size(); i-- > 0;) {
    require_supported(
        ew_walk_add(&walk, static_cast<int32_t>(shape[i]), static_cast<int32_t>(a[i]), static_cast<int32_t>(b[i])) != 0,
        "more than {} axes", int{EW_MAX_AXES});
  }
  std::vector<std::string> axes;
  for (const ew_walk_axis& axis : std::span(walk.axes, std::max(walk.rank, 1))) {
    axes.push_back(fmt::format("{{{}, {}, {}}}", axis.length, axis.a, axis.b));
  }
  return fmt::format("{{.rank = {}, .axes = {{{}}}}}", walk.rank, join(axes, ", "));
}

void emit_copy(Listing& listing, const Shape& shape, DataType element, const std::string& from,
               const Index& from_strides, const std::string& to, const Index& to_strides) {
  const std::string walk = c_walk(shape, from_strides, to_strides);
  listing.call(
      "walk.h", "ew_copy",
      {listing.parameters("ew_walk", {walk.substr(1, walk.size() - 2)}), std::to_string(size_of(element)), from, to});
}

void emit_reshape(Listing& listing, const Node& node) { listing.alias(node.output(), node.input(0)); }

void emit_transpose(Listing& listing, const Node& node) {
  const Index source = strides_of(listing.type(node.input(0)).shape);
  Index strides{};
  std::ranges::transform(node.op.as<Transpose>()->permutation, strides.begin(), [&](int axis) { return source[axis]; });
  emit_view(listing, node, strides);
}

void emit_slice(Listing& listing, const Node& node) {
  Index strides = strides_of(listing.type(node.input(0)).shape);
  int64_t start = 0;
  for (size_t i = 0; const SliceAxis& axis : node.op.as<Slice>()->axes) {
    start += axis.start * strides[i];
    strides[i++] *= axis.length > 1 ? axis.step : 1;
  }
  emit_view(listing, node, strides, start);
}

void emit_broadcast(Listing& listing, const Node& node) {
  emit_view(listing, node, broadcast_strides(listing.type(node.input(0)).shape, listing.type(node.output()).rank()));
}

void emit_concat(Listing& listing, const Node& node) {
  const int axis = node.op.as<Concat>()->axis;
  const TensorType& output = listing.type(node.output());
  const Index strides = strides_of(output.shape);
  const std::string to = listing.write(node.output());
  int64_t position = 0;
  for (const TensorId id : node.inputs) {
    const Shape& shape = listing.type(id).shape;
    if (shape[axis] == 0) continue;
    emit_copy(listing, shape, output.element, listing.read(id), strides_of(shape),
              advanced(to, output.element, position * strides[axis], true), strides);
    position += shape[axis];
  }
}

void emit_pad(Listing& listing, const Node& node) {
  const Pad& op = *node.op.as<Pad>();
  const TensorType& input = listing.type(node.input(0));
  const TensorType& output = listing.type(node.output());
  if (op.mode != PadMode::Constant) {
    std::vector<Picks> axes;
    for (int axis = 0; axis < input.rank(); ++axis) {
      if (output.shape[axis] != input.shape[axis])
        axes.push_back({axis, padded_positions(op, axis, input.shape[axis])});
    }
    return emit_picks(listing, node, axes);
  }
  require_supported(!input.quantization.per_axis(), "a scale for each channel");
  const std::string value = node.input(1) != kNoTensor ? listing.read(node.input(1))
                                                       : fmt::format("&(const {}){{{}}}", c_type(input.element),
                                                                     input.quantization.zero_point());
  const std::string from = listing.read(node.input(0));
  const std::string to = listing.write(node.output());
  listing.call("walk.h", "ew_fill", {value, std::to_string(size_of(input.element)), to, std::to_string(output.size())});
  const Index strides = strides_of(output.shape);
  int64_t start = 0;
  for (int axis = 0; axis < input.rank(); ++axis) start += op.before[axis] * strides[axis];
  emit_copy(listing, input.shape, input.element, from, strides_of(input.shape),
            advanced(to, input.element, start, true), strides);
}

void emit_gather(Listing& listing, const Node& node) {
  const Gather& op = *node.op.as<Gather>();
  require_supported(listing.graph().is_constant(node.input(1)) && op.batch_axes == 0, "computed or batched indices");
  const int64_t length = listing.type(node.input(0)).shape[op.axis];
  const ConstantValues indices(listing.graph().tensors[node.input(1)]);
  Picks picks{op.axis};
  for (int64_t i = 0; i < indices->size(); ++i) {
    const int64_t index = integer_at(*indices, i);
    require(index >= (op.wraps ? -length : 0) && index < length, "index {} is outside an axis of length {}", index,
            length);
    picks.sources.push_back(static_cast<int32_t>(index < 0 ? index + length : index));
  }
  emit_picks(listing, node, {picks});
}

void emit_resize(Listing& listing, const Node& node) {
  const Resize& op = *node.op.as<Resize>();
  if (op.interpolation != Interpolation::Nearest) return emit_bilinear(listing, node, op);
  std::vector<Picks> axes;
  for (const ResizeAxis& axis : op.axes) axes.push_back({axis.axis, axis.sources});
  emit_picks(listing, node, axes);
}

}  // namespace edgewise::aot
