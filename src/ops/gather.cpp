#include "ops/gather.h"

#include <cstring>
#include <utility>

#include "graph/tracing.h"
#include "ops/checks.h"
#include "ops/strided.h"

namespace edgewise {
namespace {

const TensorType& checked_indices(const Inference& inference, int batch_axes) {
  const TensorType& data = inference.input(0);
  const TensorType& indices = inference.input(1);
  require(indices.element == DataType::Int32 || indices.element == DataType::Int64,
          "indices must be int32 or int64, not {}", indices.element);
  require(batch_axes >= 0 && batch_axes <= std::min(data.rank(), indices.rank()) &&
              std::equal(data.shape.begin(), data.shape.begin() + batch_axes, indices.shape.begin()),
          "the data {} and the indices {} do not share {} batch axes", data, indices, batch_axes);
  return indices;
}

/// Appends to an output, sparing single elements the call to memcpy.
void append(std::byte*& target, const std::byte* source, size_t size) {
  if (size == 4) {
    std::memcpy(target, source, 4);
  } else if (size == 1) {
    *target = *source;
  } else {
    std::memcpy(target, source, size);
  }
  target += size;
}

}  // namespace

int64_t position_at(const Tensor& indices, int64_t number, int64_t length, bool wraps) {
  const int64_t index =
      indices.element() == DataType::Int32 ? indices.data<int32_t>()[number] : indices.data<int64_t>()[number];
  if (index < (wraps ? -length : 0) || index >= length) {
    fail(ErrorKind::Runtime, "the index {} is out of range for an axis of length {}", index, length);
  }
  return index < 0 ? index + length : index;
}

void Gather::infer(Inference& inference) const {
  const TensorType& data = inference.input(0);
  const TensorType& indices = checked_indices(inference, batch_axes);
  require_axis(axis, data);
  require(batch_axes <= axis, "axis {} is one of the {} batch axes", axis, batch_axes);
  Shape shape(data.shape.begin(), data.shape.begin() + axis);
  shape.insert(shape.end(), indices.shape.begin() + batch_axes, indices.shape.end());
  shape.insert(shape.end(), data.shape.begin() + axis + 1, data.shape.end());
  ElementType element = data;
  if (data.quantization.per_axis() && inference.requested().empty()) {
    require_type(data.quantization.axis != axis, kName, data);
    if (data.quantization.axis > axis) element.quantization.axis += static_cast<int>(shape.size()) - data.rank();
  }
  inference.add_output(std::move(shape), copied_output(inference, element));
}

void Gather::trace(Tracing& tracing) const {
  Extents shape = tracing.shape(0);
  const Extents indices = tracing.shape(1);
  shape.insert(shape.erase(shape.begin() + axis), indices.begin() + batch_axes, indices.end());
  tracing.add_output(std::move(shape));
  tracing.move_values(0, 1);
}

void Gather::run(const Operands& operands) const {
  const Tensor& data = operands.input(0);
  const Tensor& indices = operands.input(1);
  const AxisSplit split(data.shape(), axis);
  const int64_t blocks_per_batch = product(data.shape(), batch_axes, axis);
  const int64_t picks = product(indices.shape(), batch_axes, indices.rank());
  const size_t size = split.inner * size_of(data.element());
  std::byte* target = operands.output().data();
  for (int64_t block = 0; block < split.outer; ++block) {
    const int64_t first = block / blocks_per_batch * picks;
    const std::byte* source = data.data() + block * split.length * size;
    for (int64_t i = 0; i < picks; ++i)
      append(target, source + position_at(indices, first + i, split.length, wraps) * size, size);
  }
}

void GatherElements::infer(Inference& inference) const {
  const TensorType& data = inference.input(0);
  const TensorType& indices = checked_indices(inference, 0);
  require_axis(axis, data);
  require_type(!data.quantization.per_axis(), kName, data);
  bool fits = data.rank() == indices.rank();
  for (int i = 0; fits && i < data.rank(); ++i) fits = i == axis || indices.shape[i] <= data.shape[i];
  require(fits, "the indices {} do not fit the data {}", indices, data);
  inference.add_output(indices.shape, copied_output(inference, data));
}

void GatherElements::trace(Tracing& tracing) const { tracing.add_output(tracing.shape(1)); }

void GatherElements::run(const Operands& operands) const {
  const Tensor& data = operands.input(0);
  const Tensor& indices = operands.input(1);
  const size_t size = size_of(data.element());
  Index strides = strides_of(data.shape());
  const int64_t axis_stride = std::exchange(strides[axis], 0);
  const StridedWalk walk(indices.shape(), {strides, strides_of(indices.shape())});
  std::byte* target = operands.output().data();
  walk.for_each_row([&](const StridedWalk::Offsets& at) {
    for (int64_t i = 0; i < walk.row.length; ++i) {
      const int64_t position = position_at(indices, at[1] + i, data.shape()[axis]);
      append(target, data.data() + (at[0] + i * walk.row.steps[0] + position * axis_stride) * size, size);
    }
  });
}

void GatherNd::infer(Inference& inference) const {
  const TensorType& data = inference.input(0);
  const TensorType& indices = checked_indices(inference, batch_axes);
  require_type(!data.quantization.per_axis(), kName, data);
  require(indices.rank() > batch_axes && indices.shape.back() <= data.rank() - batch_axes,
          "the indices {} do not fit the data {}", indices, data);
  Shape shape(indices.shape.begin(), indices.shape.end() - 1);
  shape.insert(shape.end(), data.shape.begin() + batch_axes + indices.shape.back(), data.shape.end());
  inference.add_output(std::move(shape), copied_output(inference, data));
}

void GatherNd::trace(Tracing& tracing) const {
  const Extents data = tracing.shape(0);
  Extents shape = tracing.shape(1);
  const int64_t depth = shape.back();
  shape.pop_back();
  shape.insert(shape.end(), data.begin() + batch_axes + depth, data.end());
  tracing.add_output(std::move(shape));
}

void GatherNd::run(const Operands& operands) const {
  const Tensor& data = operands.input(0);
  const Tensor& indices = operands.input(1);
  const auto depth = static_cast<int>(indices.shape().back());
  const int64_t picks = product(indices.shape(), 0, indices.rank() - 1);
  const int64_t picks_per_batch = product(indices.shape(), batch_axes, indices.rank() - 1);
  const size_t size = product(data.shape(), batch_axes + depth, data.rank()) * size_of(data.element());
  std::byte* target = operands.output().data();
  for (int64_t pick = 0; pick < picks; ++pick) {
    int64_t block = pick / picks_per_batch;
    for (int i = 0; i < depth; ++i) {
      const int64_t length = data.shape()[batch_axes + i];
      block = block * length + position_at(indices, pick * depth + i, length, wraps);
    }
    append(target, data.data() + block * size, size);
  }
}

size_t Gather::permutable_inputs(const Graph& graph, const Node& node) const {
  return batch_axes == 0 && graph.type(node.input(1)).rank() == 1 ? 1 : 0;
}

}  // namespace edgewise
