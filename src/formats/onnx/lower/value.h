#pragma once

#include <vector>

#include "graph/builder.h"
#include "ops/compose.h"

namespace edgewise::onnx {

using Integers = std::vector<int64_t>;

/// A tensor together with its builder, so that a lowering reads like the formula that it implements.
/// It may be absent, like an omitted input; using it then throws. Axes may count from the end.
class Value {
 public:
  Value() = default;
  Value(GraphBuilder& builder, TensorId id) : builder_(&builder), id_(id) {}

  explicit operator bool() const { return id_ != kNoTensor; }
  TensorId id() const { return id_; }
  GraphBuilder& builder() const;

  /// For its element and quantisation, and for messages. Decide by `shape`, which follows the trace.
  TensorType type() const { return builder().graph().type(id_); }
  Extents shape() const { return builder().extents(id_); }
  DataType element() const { return builder().element(id_); }
  int rank() const { return builder().rank(id_); }
  Extent size() const { return builder().count(id_); }
  Extent dimension(int64_t axis) const { return builder().extent(id_, axis); }
  int axis(int64_t axis) const { return resolve_axis(axis, rank()); }
  /// The axes from `first` to the last.
  Integers axes_from(int first) const;
  /// Returns the value, or throws an error that calls it `role`.
  Value with_rank(int rank, std::string_view role) const;

  bool is_constant() const { return *this && builder().is_constant(id_); }
  /// The value of a constant with one element.
  std::optional<double> scalar() const { return *this ? builder().scalar_value(id_) : std::nullopt; }
  /// The stored values of a constant.
  std::vector<double> numbers() const;

  /// Adds a node that reads this value and then the others.
  Value apply(Op op, const std::vector<Value>& others = {}) const;
  Value apply(Op op, const std::vector<Value>& others, const ElementType& output) const;
  std::vector<Value> apply_many(Op op, const std::vector<Value>& others = {}) const;

  /// A scalar of the same element type.
  Value constant(double value) const { return with(builder().add_scalar(value, element())); }
  /// The same stored values, with another quantisation or none.
  Value with_quantization(Quantization quantization) const;
  Value cast(DataType element) const { return with(edgewise::cast(builder(), id_, element)); }

  Value reshape(const Extents& shape) const { return with(edgewise::reshape(builder(), id_, shape)); }
  Value flatten() const { return reshape({size()}); }
  /// As a matrix whose rows span the axes from `axis` on.
  Value flatten_at(int axis) const;
  /// Reshapes a vector or a scalar to broadcast along one axis of a tensor of this rank.
  Value along(int axis, int rank) const;
  Value unsqueeze(int64_t axis) const { return with(edgewise::unsqueeze(builder(), id_, axis)); }
  Value squeeze(const Integers& axes) const { return with(edgewise::squeeze(builder(), id_, axes)); }
  Value broadcast(const Extents& shape) const { return with(edgewise::broadcast(builder(), id_, shape)); }
  Value transpose(std::vector<int> order) const { return with(edgewise::transpose(builder(), id_, std::move(order))); }
  Value move_axis(int64_t from, int64_t to) const { return with(edgewise::move_axis(builder(), id_, from, to)); }
  Value channels_last() const { return move_axis(1, -1); }
  Value channels_first() const { return move_axis(-1, 1); }
  Value slice(int64_t axis, Extent start, Extent length, int64_t step = 1) const;
  /// One position of an axis, which is dropped.
  Value at(int64_t axis, Extent index) const { return slice(axis, index, 1).squeeze({axis}); }
  /// Crops or pads the end of an axis.
  Value with_length(int64_t axis, Extent length, double filling = 0) const;
  /// Repeats each position of an axis.
  Value repeat(int64_t axis, Extent times) const { return with(repeat_each(builder(), id_, axis, times)); }

  Value unary(UnaryKind kind, float alpha = 0, float beta = 0) const;
  Value binary(BinaryKind kind, Value other) const;
  Value binary(BinaryKind kind, double other) const { return binary(kind, constant(other)); }
  Value binary(BinaryKind kind, Extent other) const;
  Value reduce(ReduceKind kind, const Integers& axes, bool keep_axes = true) const;
  /// With this value as the condition.
  Value select(Value where_true, Value where_false) const { return apply(Select{}, {where_true, where_false}); }

  Value operator+(const auto& other) const { return binary(BinaryKind::Add, other); }
  Value operator-(const auto& other) const { return binary(BinaryKind::Sub, other); }
  Value operator*(const auto& other) const { return binary(BinaryKind::Mul, other); }
  Value operator/(const auto& other) const { return binary(BinaryKind::Div, other); }
  Value operator<(const auto& other) const { return binary(BinaryKind::Less, other); }
  Value operator>(const auto& other) const { return binary(BinaryKind::Greater, other); }
  Value equals(const auto& other) const { return binary(BinaryKind::Equal, other); }
  // These add no node for an absent term or a factor of 1.
  Value plus_optional(Value term) const { return term ? *this + term : *this; }
  Value scaled(double factor) const { return factor == 1 ? *this : *this * factor; }

 private:
  Value with(TensorId id) const { return {builder(), id}; }

  GraphBuilder* builder_ = nullptr;
  TensorId id_ = kNoTensor;
};

std::vector<TensorId> ids_of(const std::vector<Value>& values);
Value concat(const std::vector<Value>& parts, int64_t axis);
/// Joins along a new axis.
Value stack(std::vector<Value> parts, int64_t axis);
/// NumPy's matmul, which also takes vectors.
Value matmul(Value a, Value b, std::optional<DataType> output = {});

}  // namespace edgewise::onnx
