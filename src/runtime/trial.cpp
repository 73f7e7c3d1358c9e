#include "runtime/trial.h"

#include <algorithm>

namespace edgewise {

Trial::Trial(const Graph& graph, Workspace& workspace, std::optional<Placement> placement)
    : stage_(graph, workspace, std::move(placement)), arena_(allocate(stage_.arena_bytes())) {
  for (const TensorId id : graph.inputs) inputs_.emplace_back(graph.type(id));
  std::vector<const Tensor*> arguments;
  for (const Tensor& input : inputs_) arguments.push_back(&input);
  stage_.bind(arguments, arena_.get());
}

void Trial::set_input(size_t index, const Tensor& values) {
  std::copy_n(values.data(), inputs_[index].byte_size(), inputs_[index].data());
}

std::span<const Tensor* const> Trial::run() {
  stage_.run();
  return stage_.outputs();
}

}  // namespace edgewise
