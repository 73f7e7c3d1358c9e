#include "ops/movement.h"

#include <cstring>

#include "base/checked.h"
#include "graph/tracing.h"
#include "ops/checks.h"
#include "ops/strided.h"

namespace edgewise {
namespace {

/// The input's element type with a per-axis quantisation on a new axis, whose entry i is the old entry `source(i)`.
template <typename Source>
ElementType requantized_along(const TensorType& input, int axis, int64_t length, const Source& source) {
  Quantization result{.axis = length > 1 ? axis : 0};
  for (int64_t i = 0; i < std::max<int64_t>(length, 1); ++i) {
    const size_t index = length > 0 ? source(i) : 0;
    result.scales.push_back(input.quantization.scales[index]);
    result.zero_points.push_back(input.quantization.zero_points[index]);
  }
  return {input.element, std::move(result)};
}

ElementType with_quantized_axis(const TensorType& input, int axis) {
  ElementType result = input;
  if (result.quantization.per_axis()) result.quantization.axis = axis;
  return result;
}

/// A per-axis quantisation survives a reshape that keeps its axis whole, though perhaps merged with others.
ElementType reshaped_element(const TensorType& input, const Shape& shape) {
  if (!input.quantization.per_axis()) return input;
  if (input.size() == 0) return requantized_along(input, 0, 0, [](int64_t i) { return i; });
  const AxisSplit old(input.shape, input.quantization.axis);
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const AxisSplit split(shape, axis);
    if (old.inner % split.inner != 0 || old.outer % split.outer != 0) continue;
    return requantized_along(input, axis, split.length,
                             [&](int64_t i) { return i * split.inner / old.inner % old.length; });
  }
  fail(ErrorKind::Unsupported, "reshaping {} to {} splits its quantised axis", input, Dims{shape});
}

void copy_to_output(const Operands& operands, int64_t start, const Index& strides) {
  Tensor& output = operands.output();
  const auto size = static_cast<int64_t>(size_of(output.element()));
  copy_strided(output.shape(), size, operands.input(0).data() + start * size, strides, output.data(),
               strides_of(output.shape()));
}

/// Which input position a position outside [0, length) repeats.
int64_t repeated_position(PadMode mode, int64_t position, int64_t length) {
  if (mode == PadMode::Edge || length == 1) return std::clamp<int64_t>(position, 0, length - 1);
  const int64_t period = mode == PadMode::Wrap ? length : mode == PadMode::Reflect ? 2 * length - 2 : 2 * length;
  const int64_t phase = (position % period + period) % period;
  return phase < length ? phase : period - phase - (mode == PadMode::Symmetric ? 1 : 0);
}

/// The stored value that a Pad without a value of its own fills with.
std::array<std::byte, 8> stored_zero(const Tensor& tensor) {
  std::array<std::byte, 8> bytes{};
  if (!is_quantized(tensor.type())) return bytes;
  visit_type(tensor.element(), [&]<typename T>(T) {
    const auto zero = static_cast<T>(tensor.quantization().zero_point());
    std::memcpy(bytes.data(), &zero, sizeof(T));
  });
  return bytes;
}

}  // namespace

void Reshape::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  const bool requested = !inference.requested().empty();
  const TensorType plain{requested ? inference.requested()[0].element : input.element, shape};
  validate(plain);
  require(plain.byte_size() == input.byte_size(), "{} cannot be reshaped to {}", input, plain);
  inference.add_output(shape, requested ? inference.requested()[0] : reshaped_element(input, shape));
}

void Reshape::trace(Tracing& tracing) const {
  tracing.add_output(shape);
  tracing.move_values(0, 1);
}

void Reshape::run(const Operands& operands) const {
  std::memmove(operands.output().data(), operands.input(0).data(), operands.output().byte_size());
}

void Transpose::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  require(std::ssize(permutation) == input.rank(), "a permutation of {} axes does not fit {}", permutation.size(),
          input);
  Shape shape;
  Index destination{};
  for (const int axis : permutation) {
    require_axis(axis, input);
    require(std::ranges::count(permutation, axis) == 1, "a permutation repeats axis {}", axis);
    destination[axis] = std::ssize(shape);
    shape.push_back(input.shape[axis]);
  }
  const int quantized_axis = input.quantization.per_axis() ? static_cast<int>(destination[input.quantization.axis]) : 0;
  inference.add_output(std::move(shape), copied_output(inference, with_quantized_axis(input, quantized_axis)));
}

void Transpose::trace(Tracing& tracing) const {
  const Extents input = tracing.shape(0);
  Extents shape;
  for (const int axis : permutation) shape.push_back(input[axis]);
  tracing.add_output(std::move(shape));
  tracing.move_values(0, 1);
}

void Transpose::run(const Operands& operands) const {
  const Index own = strides_of(operands.input(0).shape());
  Index strides{};
  for (size_t axis = 0; axis < permutation.size(); ++axis) strides[axis] = own[permutation[axis]];
  copy_to_output(operands, 0, strides);
}

void Slice::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  require(std::ssize(axes) == input.rank(), "a slice of {} axes does not fit {}", axes.size(), input);
  Shape shape;
  for (const auto& [start, length, step] : axes) {
    const int64_t available = input.shape[shape.size()];
    const auto inside = [&](int64_t position) { return position >= 0 && position < available; };
    require(length == 0 || (length > 0 && step != 0 && inside(start) &&
                            inside(checked_add(start, checked_multiply(length - 1, step)))),
            "{} elements from {} in steps of {} lie outside axis {} of {}", length, start, step, shape.size(), input);
    shape.push_back(length);
  }
  ElementType element = input;
  if (input.quantization.per_axis()) {
    const SliceAxis& axis = axes[input.quantization.axis];
    element = requantized_along(input, input.quantization.axis, axis.length,
                                [&](int64_t i) { return axis.start + i * axis.step; });
  }
  inference.add_output(std::move(shape), copied_output(inference, element));
}

void Slice::trace(Tracing& tracing) const {
  Extents shape;
  for (const SliceAxis& axis : axes) shape.emplace_back(axis.length);
  tracing.add_output(std::move(shape));
  tracing.move_values(0, 1);
}

void Slice::run(const Operands& operands) const {
  Index strides = strides_of(operands.input(0).shape());
  int64_t start = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    start += axes[i].start * strides[i];
    if (axes[i].length > 1) strides[i] *= axes[i].step;
  }
  copy_to_output(operands, start, strides);
}

void Concat::infer(Inference& inference) const {
  const TensorType& first = inference.input(0);
  require_axis(axis, first);
  Shape shape = first.shape;
  shape[axis] = 0;
  for (size_t i = 0; i < inference.input_count(); ++i) {
    const TensorType& part = inference.input(i);
    Shape expected = first.shape;
    if (part.rank() == first.rank()) expected[axis] = part.shape[axis];
    require(part.shape == expected && part.element == first.element, "{} and {} cannot be joined along axis {}", first,
            part, axis);
    require(part.quantization == first.quantization, "inputs 0 and {} are quantised differently", i);
    shape[axis] += part.shape[axis];
  }
  inference.add_output(std::move(shape), copied_output(inference, first));
}

void Concat::trace(Tracing& tracing) const {
  Extents shape = tracing.shape(0);
  for (size_t i = 1; i < tracing.input_count(); ++i) {
    const Extents part = tracing.shape(i);
    for (int other = 0; other < std::ssize(shape); ++other) {
      // The shape rule sees to it that the other axes are equal.
      if (other != axis && !part[other].varies()) shape[other] = part[other];
    }
    shape[axis] += part[axis];
  }
  tracing.add_output(std::move(shape));
  tracing.move_values(0, tracing.input_count());
}

void Concat::run(const Operands& operands) const {
  Tensor& output = operands.output();
  const size_t size = size_of(output.element());
  const Index strides = strides_of(output.shape());
  std::byte* target = output.data();
  for (const Tensor* part : operands.inputs) {
    copy_strided(part->shape(), size, part->data(), strides_of(part->shape()), target, strides);
    target += part->shape()[axis] * strides[axis] * size;
  }
}

void Broadcast::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  require(broadcasts_to(input.shape, shape), "{} cannot be broadcast to {}", input, Dims{shape});
  const int quantized_axis = input.quantization.axis + static_cast<int>(shape.size()) - input.rank();
  inference.add_output(shape, copied_output(inference, with_quantized_axis(input, quantized_axis)));
}

void Broadcast::trace(Tracing& tracing) const {
  tracing.add_output(shape);
  tracing.move_values(0, 1);
}

void Broadcast::run(const Operands& operands) const {
  copy_to_output(operands, 0, broadcast_strides(operands.input(0).shape(), operands.output().rank()));
}

void Pad::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  require(std::ssize(before) == input.rank() && std::ssize(after) == input.rank(),
          "the padding {} and {} does not fit {}", Dims{before}, Dims{after}, input);
  Shape shape = input.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    require(before[axis] >= 0 && after[axis] >= 0, "the padding {} and {} is negative", Dims{before}, Dims{after});
    shape[axis] = checked_add(shape[axis], checked_add(before[axis], after[axis]));
    require(mode == PadMode::Constant || input.shape[axis] > 0 || shape[axis] == 0,
            "axis {} of {} has no values to pad with", axis, input);
  }
  if (inference.has_input(1)) {
    const TensorType& value = inference.input(1);
    require(value.element == input.element && value.size() == 1, "{} cannot be padded with {}", input, value);
  } else if (mode == PadMode::Constant) {
    const std::vector<int32_t>& zero_points = input.quantization.zero_points;
    require_type(std::ranges::count(zero_points, input.quantization.zero_point()) == std::ssize(zero_points), kName,
                 input);
  }
  inference.add_output(std::move(shape), copied_output(inference, input));
}

void Pad::trace(Tracing& tracing) const {
  Extents shape = tracing.shape(0);
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] += before[axis] + after[axis];
  tracing.add_output(std::move(shape));
}

/// Copies the input into the middle, then widens that block one axis at a time, from the innermost.
void Pad::run(const Operands& operands) const {
  const Tensor& input = operands.input(0);
  Tensor& output = operands.output();
  const auto size = static_cast<int64_t>(size_of(output.element()));
  const Index strides = strides_of(output.shape());
  const std::array<std::byte, 8> zero = stored_zero(input);
  const std::byte* value = operands.optional_input(1) != nullptr ? operands.input(1).data() : zero.data();
  Index lengths{};
  const std::span block(lengths.data(), before.size());
  if (input.size() == 0) return copy_strided(output.shape(), size, value, {}, output.data(), strides);

  std::ranges::copy(input.shape(), block.begin());
  std::byte* corner = output.data();
  for (size_t axis = 0; axis < block.size(); ++axis) corner += before[axis] * strides[axis] * size;
  copy_strided(block, size, input.data(), strides_of(input.shape()), corner, strides);

  for (size_t axis = block.size(); axis-- > 0;) {
    const int64_t length = input.shape()[axis];
    const int64_t step = strides[axis] * size;
    for (const auto& [start, count] : {std::pair(-before[axis], before[axis]), std::pair(length, after[axis])}) {
      block[axis] = mode == PadMode::Constant ? count : 1;
      if (mode == PadMode::Constant && count > 0) copy_strided(block, size, value, {}, corner + start * step, strides);
      for (int64_t i = start; mode != PadMode::Constant && i < start + count; ++i) {
        copy_strided(block, size, corner + repeated_position(mode, i, length) * step, strides, corner + i * step,
                     strides);
      }
    }
    block[axis] = output.shape()[axis];
    corner -= before[axis] * step;
  }
}

size_t Concat::permutable_inputs(const Graph&, const Node& node) const { return node.inputs.size(); }

size_t Concat::value_inputs(const Node& node) const { return node.inputs.size(); }

Pad Pad::before_transpose(const Permutation& permutation) const {
  const Permutation inverse = inverse_of(permutation);
  return {reordered(before, inverse), reordered(after, inverse), mode};
}

size_t Pad::value_inputs(const Node& node) const { return node.input(1) != kNoTensor ? 2 : 1; }

}  // namespace edgewise
