#include "runtime/carried_state.h"

#include <optional>

#include "graph/types.h"
#include "runtime/input_shapes.h"

namespace edgewise {
namespace {

std::optional<int64_t> named_length(std::string_view name, std::span<const TensorInfo> infos,
                                    std::span<const Tensor* const> inputs) {
  for (size_t i = 0; i < infos.size() && !name.empty(); ++i) {
    for (size_t axis = 0; axis < inputs[i]->shape().size(); ++axis) {
      if (dimension_name(infos[i], axis) == name) return inputs[i]->shape()[axis];
    }
  }
  return std::nullopt;
}

}  // namespace

void CarriedState::add(TensorInfo input, TensorInfo output) {
  if (!input.has_shape)
    fail(ErrorKind::InvalidArgument, "input '{}' cannot be carried: the model gives it no shape", input.name);
  entries_.push_back({std::move(input), std::move(output)});
}

void CarriedState::reset() {
  for (Entry& entry : entries_) entry = {entry.input, entry.output};
}

void CarriedState::start(std::span<const TensorInfo> infos, std::span<const Tensor* const> inputs) {
  for (Entry& entry : entries_) {
    if (!entry.is_fresh) continue;
    entry = {entry.input, entry.output};
    TensorType type = entry.input.type;
    for (size_t axis = 0; axis < type.shape.size(); ++axis) {
      if (type.shape[axis] >= 0) continue;
      const std::string_view name = dimension_name(entry.input, axis);
      const std::optional<int64_t> known = named_length(name, infos, inputs);
      const bool grows = !name.empty() && name != dimension_name(entry.output, axis);
      type.shape[axis] = known.value_or(grows ? 0 : 1);
      if (!known) entry.guessed_axes.push_back(axis);
    }
    entry.tensor = Tensor(type);
    const int32_t zero = type.quantization.zero_point();
    for (int64_t i = 0; zero != 0 && i < entry.tensor.size(); ++i) store_number(entry.tensor, i, zero);
  }
}

void CarriedState::arrange(const std::vector<bool>& paged) {
  for (size_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    if (entry.is_paged == paged[i]) continue;
    const TensorType type = entry.tensor.type();
    const int64_t length = type.shape[2];
    Tensor dense = paged[i] ? std::move(entry.tensor) : Tensor(type);
    if (paged[i]) entry.pages.reserve(type.shape);
    for (int64_t head = 0; head < type.shape[0] * type.shape[1]; ++head) {
      float* rows = dense.data<float>() + head * length * type.shape[3];
      if (paged[i]) {
        entry.pages.write(head, 0, length, rows);
      } else {
        entry.pages.read(head, 0, length, rows);
      }
    }
    entry.tensor = paged[i] ? Tensor::borrow(type, nullptr) : std::move(dense);
    entry.memory = nullptr;
    if (!paged[i]) entry.pages = {};
    entry.is_paged = paged[i];
  }
}

void CarriedState::check(size_t index, const Tensor& result) const {
  const Entry& entry = entries_[index];
  const TensorType& type = entry.tensor.type();
  const bool same_quantization = result.quantization() == type.quantization || !is_quantized(type);
  if (result.element() != type.element || result.rank() != type.rank() || !same_quantization) {
    fail(ErrorKind::InvalidArgument, "output '{}', {}, cannot be carried to input '{}', {}{}", entry.output.name,
         result.type(), entry.input.name, entry.input.type, same_quantization ? "" : ", which is quantised otherwise");
  }
  if (!entry.is_fresh) return;
  for (const size_t axis : entry.guessed_axes) {
    const int64_t length = result.shape()[axis];
    const bool was_right = type.shape[axis] == 0 ? length > 0 : length == 1 || entry.tensor.size() == 0;
    if (was_right) continue;
    fail(
        ErrorKind::InvalidArgument,
        "input '{}' cannot be carried: the names of the model's dimensions do not say how long its axis {} is at first",
        entry.input.name, axis);
  }
}

void CarriedState::keep(size_t index, const Tensor& result, std::shared_ptr<std::byte> memory) {
  Entry& entry = entries_[index];
  entry.is_fresh = false;
  entry.memory = std::move(memory);
  if (entry.is_paged || entry.memory) {
    entry.tensor = Tensor::borrow(ElementType(entry.input.type).with_shape(result.shape()), entry.memory.get());
    return;
  }
  if (!entry.tensor.owns_data() || entry.tensor.data() == nullptr || entry.tensor.shape() != result.shape()) {
    entry.tensor.reset(ElementType(entry.input.type).with_shape(result.shape()));
  }
  std::copy_n(result.data(), result.byte_size(), entry.tensor.data());
}

}  // namespace edgewise
