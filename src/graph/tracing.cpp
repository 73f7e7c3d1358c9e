#include "graph/tracing.h"

#include <deque>

namespace edgewise {
namespace {

/// Twice the highest rank, as a list of paddings has, and a little more.
constexpr int64_t kMostTracedValues = 32;

void store_integers(std::span<const int64_t> values, Tensor& tensor) {
  if (tensor.element() == DataType::Int64) {
    std::ranges::copy(values, tensor.data<int64_t>());
  } else {
    std::ranges::transform(values, tensor.data<int32_t>(), [](int64_t value) { return static_cast<int32_t>(value); });
  }
}

}  // namespace

bool can_trace_values(const TensorType& type) {
  return (type.element == DataType::Int64 || type.element == DataType::Int32) && !is_quantized(type) &&
         type.size() > 0 && type.size() <= kMostTracedValues;
}

Extents Tracing::shape(size_t input) const {
  const GraphTensor& tensor = graph_.tensors[node_.inputs[input]];
  return tensor.extents.empty() ? Extents(tensor.type.shape) : tensor.extents;
}

void Tracing::broadcast_inputs() {
  Extents result = shape(0);
  for (size_t i = 1; i < input_count(); ++i) result = broadcast_extents(result, shape(i));
  add_output(std::move(result));
}

std::optional<Extents> Tracing::values(size_t input) const {
  const GraphTensor& tensor = graph_.tensors[node_.inputs[input]];
  const TensorType& output = graph_.type(node_.output());
  const bool is_small_bool =
      output.element == DataType::Bool && output.size() > 0 && output.size() <= kMostTracedValues;
  if (!(can_trace_values(output) || is_small_bool) || !can_trace_values(tensor.type)) return std::nullopt;
  if (!tensor.values.empty()) return tensor.values;
  if (!tensor.constant) return std::nullopt;
  const ConstantValues held(tensor);
  Extents result;
  for (int64_t i = 0; i < held->size(); ++i) result.emplace_back(integer_at(*held, i));
  return result;
}

std::optional<Extents> Tracing::broadcast_values(size_t input) const {
  std::optional<Extents> own = values(input);
  const auto count = static_cast<size_t>(graph_.type(node_.output()).size());
  if (own && own->size() == 1) return Extents(count, own->front());
  return own && own->size() == count ? own : std::nullopt;
}

/// Runs the kernel on the elements' numbers in place of their values.
void Tracing::move_values(size_t first, size_t end) {
  const TensorType& type = graph_.type(node_.output());
  if (!can_trace_values(type)) return;
  Extents all;
  std::deque<Tensor> inputs;
  std::vector<const Tensor*> sources;
  for (size_t i = 0; i < input_count(); ++i) {
    const GraphTensor& tensor = graph_.tensors[node_.inputs[i]];
    if (i >= first && i < end) {
      const std::optional<Extents> own = values(i);
      if (!own || tensor.type.element != type.element) return;
      Tensor& numbers = inputs.emplace_back(tensor.type);
      for (int64_t k = 0; k < numbers.size(); ++k) store_number(numbers, k, static_cast<double>(std::ssize(all) + k));
      all.insert(all.end(), own->begin(), own->end());
    } else if (tensor.constant) {
      inputs.push_back(*ConstantValues(tensor));
    } else {
      return;
    }
    sources.push_back(&inputs.back());
  }
  Tensor moved(type);
  Tensor* const targets[] = {&moved};
  node_.op.run({sources, targets});
  output_values.emplace();
  for (int64_t i = 0; i < moved.size(); ++i) output_values->push_back(all[integer_at(moved, i)]);
}

void TracedIntegers::run(const Operands& operands) const { store_integers(values, operands.output()); }

}  // namespace edgewise
