#include "graph/lowering.h"

#include <algorithm>

namespace edgewise {

Lowering::Lowering(Graph& graph, ConstantFolder& folder, const SourceNode& node, std::vector<TensorId> inputs)
    : GraphBuilder(graph, folder), node_(node), inputs_(std::move(inputs)), outputs_(node.outputs.size(), kNoTensor) {
  set_origins({&node});
}

TensorId Lowering::input(size_t index) const {
  require(has_input(index), "input {} is missing", index);
  return inputs_[index];
}

ConstantValues Lowering::values(TensorId id) const {
  if (tensor(id).constant) return ConstantValues(tensor(id));
  for (const Extent value : tensor(id).values) {
    if (value.varies()) value.pin();
  }
  require_supported(std::ranges::count(inputs_, id) > 0, "a parameter is computed at run time");
  throw ValuesNeeded{id};
}

Extents Lowering::traced_integers(TensorId id) const {
  return tensor(id).values.empty() ? Extents(integers(id)) : tensor(id).values;
}

std::vector<int64_t> Lowering::integers(TensorId id) const {
  const ConstantValues held = values(id);
  std::vector<int64_t> result(held->size());
  for (int64_t i = 0; i < held->size(); ++i) result[i] = integer_at(*held, i);
  return result;
}

std::vector<double> Lowering::numbers(TensorId id) const {
  const ConstantValues held = values(id);
  std::vector<double> result(held->size());
  for (int64_t i = 0; i < held->size(); ++i) result[i] = number_at(*held, i);
  return result;
}

int64_t Lowering::integer(TensorId id) const {
  require(count(id) == 1, "expected one value, got {}", tensor(id).type);
  return integers(id).front();
}

double Lowering::number(TensorId id) const {
  require(count(id) == 1, "expected one value, got {}", tensor(id).type);
  return numbers(id).front();
}

void Lowering::set_output(size_t index, TensorId id) {
  if (has_output(index)) outputs_[index] = id;
}

void Lowering::set_outputs(const std::vector<TensorId>& ids) {
  for (size_t i = 0; i < ids.size(); ++i) set_output(i, ids[i]);
}

}  // namespace edgewise
