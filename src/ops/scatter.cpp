#include "ops/scatter.h"

#include <cstring>

#include "graph/tracing.h"

namespace edgewise {
namespace {

template <typename T>
T combined(ScatterKind kind, T old, T update) {
  if (kind == ScatterKind::Min) return update < old ? update : old;
  if (kind == ScatterKind::Max) return update > old ? update : old;
  using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, std::conditional_t<sizeof(T) == 8, double, float>>;
  const auto a = static_cast<Wide>(old);
  const auto b = static_cast<Wide>(update);
  const Wide result = kind == ScatterKind::Add ? a + b : a * b;
  return static_cast<T>(result);
}

/// Applies `count` consecutive updates, from position `from`, at position `to`.
void apply(ScatterKind kind, const Tensor& updates, int64_t from, Tensor& output, int64_t to, int64_t count) {
  if (kind == ScatterKind::Replace) {
    const size_t size = size_of(output.element());
    std::memcpy(output.data() + to * size, updates.data() + from * size, count * size);
    return;
  }
  visit_type(output.element(), [&]<typename T>(T) {
    using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;  // A file's bool may be any byte.
    Stored* target = output.data<Stored>() + to;
    const Stored* source = updates.data<Stored>() + from;
    for (int64_t i = 0; i < count; ++i) target[i] = combined<T>(kind, target[i], source[i]);
  });
}

int64_t index_at(const Tensor& indices, int64_t position, int64_t length, bool wraps = true) {
  const int64_t index = integer_at(indices, position);
  if (index < (wraps ? -length : 0) || index >= length) {
    fail(ErrorKind::Runtime, "index {} is out of range for an axis of length {}", index, length);
  }
  return index < 0 ? index + length : index;
}

void declare_output(Inference& inference, ScatterKind kind) {
  const TensorType& data = inference.input(0);
  const DataType indices = inference.input(1).element;
  require(indices == DataType::Int32 || indices == DataType::Int64, "indices cannot be {}", indices);
  require(inference.input(2).element == data.element, "{} cannot be updated with {}", data, inference.input(2));
  require_supported(kind == ScatterKind::Replace || data.element != DataType::Complex64,
                    "complex values can only be replaced");
  inference.add_output(data.shape, data);
}

}  // namespace

void ScatterNd::infer(Inference& inference) const {
  const Shape& data = inference.input(0).shape;
  const Shape& indices = inference.input(1).shape;
  require(!indices.empty() && indices.back() <= std::ssize(data), "indices of shape {} cannot point into {}",
          Dims{indices}, Dims{data});
  Shape expected(indices.begin(), indices.end() - 1);
  expected.insert(expected.end(), data.begin() + indices.back(), data.end());
  require(inference.input(2).shape == expected, "the updates have the shape {}, not {}", Dims{inference.input(2).shape},
          Dims{expected});
  declare_output(inference, kind);
}

void ScatterNd::trace(Tracing& tracing) const { tracing.keep_shape(); }

void ScatterNd::run(const Operands& operands) const {
  const Tensor& indices = operands.input(1);
  const Tensor& updates = operands.input(2);
  Tensor& output = operands.output();
  std::memcpy(output.data(), operands.input(0).data(), output.byte_size());
  const auto depth = static_cast<int>(indices.shape().back());
  const int64_t block = product(output.shape(), depth, output.rank());
  for (int64_t row = 0; row < updates.size() / block; ++row) {
    int64_t target = 0;
    for (int axis = 0; axis < depth; ++axis) {
      const int64_t length = output.shape()[axis];
      target = target * length + index_at(indices, row * depth + axis, length, wraps);
    }
    apply(kind, updates, row * block, output, target * block, block);
  }
}

void ScatterElements::infer(Inference& inference) const {
  const Shape& data = inference.input(0).shape;
  const Shape& indices = inference.input(1).shape;
  require(axis >= 0 && axis < std::ssize(data), "axis {} is out of range for {}", axis, Dims{data});
  bool fits = indices.size() == data.size() && inference.input(2).shape == indices;
  for (int i = 0; fits && i < std::ssize(data); ++i) fits = i == axis || indices[i] <= data[i];
  require(fits, "indices of shape {} and updates of shape {} do not fit {}", Dims{indices},
          Dims{inference.input(2).shape}, Dims{data});
  declare_output(inference, kind);
}

void ScatterElements::trace(Tracing& tracing) const { tracing.keep_shape(); }

void ScatterElements::run(const Operands& operands) const {
  const Tensor& indices = operands.input(1);
  Tensor& output = operands.output();
  std::memcpy(output.data(), operands.input(0).data(), output.byte_size());
  const Index strides = strides_of(output.shape());
  for (int64_t position = 0; position < indices.size(); ++position) {
    int64_t target = 0;
    int64_t rest = position;
    for (int i = output.rank() - 1; i >= 0; --i) {
      target += strides[i] * (i == axis ? index_at(indices, position, output.shape()[i]) : rest % indices.shape()[i]);
      rest /= indices.shape()[i];
    }
    apply(kind, operands.input(2), position, output, target, 1);
  }
}

Int8Role ScatterNd::int8_role(const Graph& graph, const Node& node) const {
  return kind == ScatterKind::Replace && graph.is_constant(node.input(1)) ? Int8Role::Joins : Int8Role::Float;
}

}  // namespace edgewise
