#include "formats/onnx/lower/value.h"

#include "ops/linear.h"
#include "ops/movement.h"

namespace edgewise::onnx {
namespace {

std::vector<TensorId> operands(const Value& first, const std::vector<Value>& others) {
  std::vector<TensorId> ids = ids_of(others);
  ids.insert(ids.begin(), first.id());
  while (ids.size() > 1 && ids.back() == kNoTensor) ids.pop_back();
  return ids;
}

}  // namespace

GraphBuilder& Value::builder() const {
  require(id_ != kNoTensor, "a required input is missing");
  return *builder_;
}

Integers Value::axes_from(int first) const {
  Integers axes;
  for (int axis = first; axis < rank(); ++axis) axes.push_back(axis);
  return axes;
}

Value Value::with_rank(int rank, std::string_view role) const {
  require(this->rank() == rank, "{} should have {} dimensions, but the shape is {}", role, rank, shape());
  return *this;
}

std::vector<double> Value::numbers() const {
  const ConstantValues values(builder().graph().tensors[id_]);
  std::vector<double> result(values->size());
  for (int64_t i = 0; i < values->size(); ++i) result[i] = number_at(*values, i);
  return result;
}

Value Value::apply(Op op, const std::vector<Value>& others) const {
  return with(builder().add(std::move(op), operands(*this, others)));
}

Value Value::apply(Op op, const std::vector<Value>& others, const ElementType& output) const {
  return with(builder().add(std::move(op), operands(*this, others), output));
}

std::vector<Value> Value::apply_many(Op op, const std::vector<Value>& others) const {
  std::vector<Value> results;
  for (const TensorId id : builder().add_many(std::move(op), operands(*this, others))) results.push_back(with(id));
  return results;
}

Value Value::with_quantization(Quantization quantization) const {
  TensorType wanted = type();
  if (wanted.quantization == quantization) return *this;
  wanted.quantization = std::move(quantization);
  if (!is_constant()) return with(edgewise::reshape(builder(), id_, shape(), wanted));
  return with(builder().add_constant(std::move(wanted), builder().graph().tensors[id_].constant));
}

Value Value::flatten_at(int axis) const { return reshape({shape().product(0, axis), shape().product(axis, rank())}); }

Value Value::along(int axis, int rank) const {
  Extents target(rank - resolve_axis(axis, rank), 1);
  target.front() = size();
  return reshape(target);
}

Value Value::slice(int64_t axis, Extent start, Extent length, int64_t step) const {
  return with(edgewise::slice(builder(), id_, axis, start, length, step));
}

Value Value::with_length(int64_t axis, Extent length, double filling) const {
  if (length <= dimension(axis)) return slice(axis, 0, length);
  Pad pad{Integers(rank()), Integers(rank())};
  pad.after[this->axis(axis)] = length - dimension(axis);
  return apply(pad, {filling == 0 ? Value() : constant(filling)});
}

Value Value::unary(UnaryKind kind, float alpha, float beta) const {
  return with(edgewise::unary(builder(), kind, id_, alpha, beta));
}

Value Value::binary(BinaryKind kind, Value other) const {
  return with(edgewise::binary(builder(), kind, id_, other.id_));
}

Value Value::binary(BinaryKind kind, Extent other) const {
  return binary(kind, with(builder().add_extents({DataType::Int64, {}}, {other})).cast(element()));
}

Value Value::reduce(ReduceKind kind, const Integers& axes, bool keep_axes) const {
  return axes.empty() ? *this : with(edgewise::reduce(builder(), kind, id_, axes, keep_axes));
}

std::vector<TensorId> ids_of(const std::vector<Value>& values) {
  std::vector<TensorId> ids;
  for (const Value& value : values) ids.push_back(value.id());
  return ids;
}

Value concat(const std::vector<Value>& parts, int64_t axis) {
  require(!parts.empty(), "there is nothing to join");
  GraphBuilder& builder = parts.front().builder();
  return {builder, edgewise::concat(builder, ids_of(parts), axis)};
}

Value stack(std::vector<Value> parts, int64_t axis) {
  for (Value& part : parts) part = part.unsqueeze(axis);
  return concat(parts, axis);
}

Value matmul(Value a, Value b, std::optional<DataType> output) {
  const bool a_is_vector = a.rank() == 1;
  const bool b_is_vector = b.rank() == 1;
  if (a_is_vector) a = a.unsqueeze(0);
  if (b_is_vector) b = b.unsqueeze(1);
  Value result = a.apply(MatMul{}, {b}, output.value_or(a.element()));
  if (a_is_vector) result = result.squeeze({-2});
  return b_is_vector ? result.squeeze({-1}) : result;
}

}  // namespace edgewise::onnx
