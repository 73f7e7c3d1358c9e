#include "ops/selection.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <map>

#include "graph/tracing.h"
#include "ops/checks.h"

namespace edgewise {
namespace {

/// A number that sorts as the element does, so that one algorithm serves every type.
uint64_t order_key(const Tensor& tensor, int64_t position) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if (tensor.element() == DataType::UInt64) return tensor.data<uint64_t>()[position];
  if (!is_float(tensor.element())) return static_cast<uint64_t>(integer_at(tensor, position)) ^ kSign;
  const double value =
      tensor.element() == DataType::Float32 ? tensor.data<float>()[position] : number_at(tensor, position);
  if (std::isnan(value)) return ~uint64_t{0};
  const auto bits = std::bit_cast<uint64_t>(value == 0 ? 0.0 : value);
  return value < 0 ? ~bits : bits | kSign;
}

/// A tensor seen as [outer, length, inner] around one axis.
struct Around {
  Around(const Shape& shape, int axis)
      : outer(product(shape, 0, axis)),
        length(shape[axis]),
        inner(product(shape, axis + 1, static_cast<int>(shape.size()))) {}
  /// The position of an element on one of the `outer * inner` lines along the axis.
  int64_t at(int64_t line, int64_t index) const { return (line / inner * length + index) * inner + line % inner; }
  int64_t lines() const { return outer * inner; }

  int64_t outer, length, inner;
};

void copy_element(const Tensor& source, int64_t from, Tensor& target, int64_t to) {
  const size_t size = size_of(source.element());
  std::memcpy(target.data() + to * size, source.data() + from * size, size);
}

void check_input(const TensorType& input, int axis, DataType index_type) {
  require_axis(axis, input);
  require(is_integer(index_type), "indices cannot be {}", index_type);
  require_supported(input.element != DataType::Complex64, "complex values have no order");
  require_supported(!input.quantization.per_axis(), "values with a scale per channel cannot be compared");
}

void store_indices(Tensor& target, DataType type, const std::vector<int64_t>& values) {
  target.reset({type, {std::ssize(values)}});
  for (int64_t i = 0; i < target.size(); ++i) store_number(target, i, static_cast<double>(values[i]));
}

void store_slices(const Tensor& input, int axis, const std::vector<int64_t>& indices, Tensor& output) {
  TensorType type = input.type();
  type.shape[axis] = std::ssize(indices);
  output.reset(type);
  const Around source(input.shape(), axis);
  const size_t block = source.inner * size_of(type.element);
  std::byte* target = output.data();
  for (int64_t outer = 0; outer < source.outer; ++outer) {
    for (const int64_t index : indices)
      target = std::copy_n(input.data() + (outer * source.length + index) * block, block, target);
  }
}

using Ranked = std::pair<uint64_t, int64_t>;

}  // namespace

void TopK::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  check_input(input, axis, index_type);
  require(count >= 0 && count <= input.shape[axis], "cannot take {} values from an axis of length {}", count,
          input.shape[axis]);
  Shape shape = input.shape;
  shape[axis] = count;
  inference.add_output(shape, input);
  inference.add_output(shape, index_type);
  inference.scratch_bytes = input.shape[axis] * sizeof(Ranked);
}

void TopK::trace(Tracing& tracing) const {
  Extents shape = tracing.shape(0);
  shape[axis] = count;
  tracing.outputs = {shape, shape};
}

void TopK::run(const Operands& operands) const {
  const Tensor& input = operands.input(0);
  const Around source(input.shape(), axis);
  const Around target(operands.output().shape(), axis);
  auto* ranked = reinterpret_cast<Ranked*>(operands.scratch);
  for (int64_t line = 0; line < source.lines(); ++line) {
    const int64_t first = source.at(line, 0);
    for (int64_t i = 0; i < source.length; ++i) {
      const uint64_t key = order_key(input, first + i * source.inner);
      ranked[i] = {largest ? ~key : key, i};
    }
    std::partial_sort(ranked, ranked + count, ranked + source.length);
    for (int64_t i = 0; i < count; ++i) {
      copy_element(input, source.at(line, ranked[i].second), operands.output(0), target.at(line, i));
      store_number(operands.output(1), target.at(line, i), static_cast<double>(ranked[i].second));
    }
  }
}

void NonZero::infer(Inference& inference) const {
  require_supported(inference.input(0).element != DataType::Complex64, "complex values are not supported here");
  inference.add_dynamic_outputs(1);
}

void NonZero::run(const Operands& operands) const {
  const Tensor& input = operands.input(0);
  const int64_t rank = input.rank();
  int64_t count = 0;
  for (int64_t i = 0; i < input.size(); ++i) count += number_at(input, i) != 0 ? 1 : 0;
  operands.output().reset({DataType::Int64, transposed ? Shape{rank, count} : Shape{count, rank}});

  auto* coordinates = operands.output().data<int64_t>();
  const Index strides = strides_of(input.shape());
  for (int64_t i = 0, found = 0; found < count; ++i) {
    if (number_at(input, i) == 0) continue;
    for (int64_t axis = 0; axis < rank; ++axis) {
      coordinates[transposed ? axis * count + found : found * rank + axis] = i / strides[axis] % input.shape()[axis];
    }
    ++found;
  }
}

void Compress::infer(Inference& inference) const {
  const TensorType& mask = inference.input(1);
  check_input(inference.input(0), axis, DataType::Int64);
  require(mask.element == DataType::Bool && mask.rank() == 1, "{} is no mask", mask);
  inference.add_dynamic_outputs(1);
}

void Compress::run(const Operands& operands) const {
  const Tensor& input = operands.input(0);
  const Around source(input.shape(), axis);
  std::vector<int64_t> kept;
  for (int64_t i = 0; i < std::min(source.length, operands.input(1).size()); ++i) {
    if (integer_at(operands.input(1), i) != 0) kept.push_back(i);
  }
  store_slices(input, axis, kept, operands.output());
}

void Unique::infer(Inference& inference) const {
  check_input(inference.input(0), axis, index_type);
  inference.add_dynamic_outputs(4);
}

void Unique::run(const Operands& operands) const {
  const Tensor& input = operands.input(0);
  const Around source(input.shape(), axis);
  std::map<std::vector<uint64_t>, std::vector<int64_t>> occurrences;
  std::vector<const std::vector<int64_t>*> groups;
  std::vector<uint64_t> key(source.length > 0 ? source.lines() : 0);
  for (int64_t i = 0; i < source.length; ++i) {
    for (int64_t line = 0; line < source.lines(); ++line) key[line] = order_key(input, source.at(line, i));
    std::vector<int64_t>& group = occurrences[key];
    if (group.empty()) groups.push_back(&group);
    group.push_back(i);
  }
  if (sorted) std::ranges::transform(occurrences, groups.begin(), [](const auto& entry) { return &entry.second; });

  std::vector<int64_t> firsts, counts, inverse(source.length);
  for (const std::vector<int64_t>* group : groups) {
    for (const int64_t member : *group) inverse[member] = std::ssize(firsts);
    firsts.push_back(group->front());
    counts.push_back(std::ssize(*group));
  }
  store_slices(input, axis, firsts, operands.output());
  store_indices(operands.output(1), index_type, firsts);
  store_indices(operands.output(2), index_type, inverse);
  store_indices(operands.output(3), index_type, counts);
}

}  // namespace edgewise
