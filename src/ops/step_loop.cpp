#include "ops/step_loop.h"

#include <algorithm>

#include "base/bytes.h"

namespace edgewise {
namespace {

/// Runs a graph again and again. Its constants are read once.
class StepRunner {
 public:
  explicit StepRunner(const Graph& graph) : graph_(graph), values_(graph.tensors.size()) {
    for (const Node& node : graph.nodes) {
      for (const TensorId id : node.inputs) {
        if (graph.is_constant(id)) values_[id] = *ConstantValues(graph.tensors[id]);
      }
      for (const TensorId id : node.outputs) values_[id] = Tensor(graph.type(id));
    }
  }

  std::vector<Tensor> run(std::span<const Tensor> arguments) {
    for (size_t i = 0; i < arguments.size(); ++i) values_[graph_.inputs[i]] = arguments[i];
    for (const Node& node : graph_.nodes) {
      std::vector<const Tensor*> inputs;
      for (const TensorId id : node.inputs) inputs.push_back(id != kNoTensor ? &values_[id] : nullptr);
      std::vector<Tensor*> outputs;
      for (const TensorId id : node.outputs) outputs.push_back(&values_[id]);
      run_reference(node, {inputs, outputs, allocate(node.scratch_bytes).get()});
    }
    std::vector<Tensor> results;
    for (const TensorId id : graph_.outputs)
      results.push_back(graph_.is_constant(id) ? *ConstantValues(graph_.tensors[id]) : values_[id]);
    return results;
  }

 private:
  const Graph& graph_;
  std::vector<Tensor> values_;
};

}  // namespace

void StepLoop::for_each_step(std::span<const Tensor* const> inputs, Visit visit) const {
  const int64_t steps = inputs[0]->shape()[0];
  std::vector<Tensor> arguments;
  for (const TensorId id : step->inputs) {
    Tensor& argument = arguments.emplace_back(step->type(id));
    std::copy_n(inputs[arguments.size() - 1]->data(), argument.byte_size(), argument.data());
  }
  StepRunner runner(*step);
  for (int64_t i = 0; i < steps; ++i) {
    const int64_t position = reverse ? steps - 1 - i : i;
    std::copy_n(inputs[0]->data() + position * arguments[0].byte_size(), arguments[0].byte_size(), arguments[0].data());
    std::vector<Tensor> states = runner.run(arguments);
    visit(position, arguments, states);
    std::ranges::move(states, arguments.begin() + 1);
  }
}

void StepLoop::infer(Inference& inference) const {
  const int64_t steps = inference.input(0).shape[0];
  TensorType stack = step->type(step->outputs[0]);
  stack.shape.insert(stack.shape.begin(), steps);
  inference.outputs = {stack};
  for (const TensorId id : step->outputs) inference.outputs.push_back(step->type(id));
  for (const Node& node : step->nodes) inference.multiply_adds += steps * node.multiply_adds;
}

void StepLoop::run(const Operands& operands) const {
  for_each_step(operands.inputs, [&](int64_t position, std::span<const Tensor>, std::span<const Tensor> states) {
    std::copy_n(states[0].data(), states[0].byte_size(), operands.output().data() + position * states[0].byte_size());
    for (size_t i = 0; i < states.size(); ++i)
      std::copy_n(states[i].data(), states[i].byte_size(), operands.output(i + 1).data());
  });
}

}  // namespace edgewise
