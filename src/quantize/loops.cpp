#include "quantize/loops.h"

#include <algorithm>
#include <numeric>

#include "convert/ports.h"
#include "quantize/calibration.h"
#include "quantize/roles.h"

namespace edgewise {
namespace {

/// The inputs of at most a few thousand steps, evenly chosen.
std::vector<Arguments> steps_taken(const std::shared_ptr<const LoadedModel>& model, const Graph& graph,
                                   const Node& node, std::span<const Arguments> samples,
                                   const QuantizeOptions& options) {
  constexpr int64_t kMostSteps = 8192;
  const int64_t length = graph.shape(node.input(0))[0];
  int64_t stride = 1 + std::ssize(samples) * length / kMostSteps;
  while (std::gcd(stride, length) > 1) ++stride;  // So that every position has its turn.
  Probe probe(model, graph, node.inputs, options);
  std::vector<Arguments> steps;
  int64_t count = 0;
  for_each_sample(samples, "Following a loop", options, [&](const Arguments& arguments) {
    node.op.as<StepLoop>()->for_each_step(probe.run(arguments), [&](int64_t, std::span<const Tensor> inputs, auto) {
      if (count++ % stride == 0) steps.emplace_back(inputs.begin(), inputs.end());
    });
  });
  return steps;
}

}  // namespace

std::map<const Node*, StepLoop> quantize_loops(const std::shared_ptr<const LoadedModel>& model, const Graph& graph,
                                               std::span<const Arguments> samples, const QuantizeOptions& options,
                                               const IntegerPlan& plan) {
  std::map<const Node*, StepLoop> loops;
  for (const Node& node : graph.nodes) {
    const auto* loop = node.op.as<StepLoop>();
    const auto stays_float = [&](const SourceNode* origin) { return plan.float_nodes.contains(origin); };
    if (loop == nullptr || std::ranges::any_of(node.origins, stays_float)) continue;
    Graph step = *loop->step;
    prepare_for_int8(step, model->folder());
    IntegerPlan carried;
    for (size_t state = 0; state < step.outputs.size(); ++state) carried.carried.emplace_back(state, state + 1);
    QuantizeOptions quiet = options;
    quiet.progress = nullptr;
    const Observations observations = calibrate(model, step, steps_taken(model, graph, node, samples, options), quiet);
    Graph integers = to_integers(step, model->folder(), observations, carried).graph;
    set_input_types(integers, DataType::Int8);
    set_output_types(integers, model->folder(), DataType::Int8);
    const auto is_int8 = [&](TensorId id) { return integers.type(id).element == DataType::Int8; };
    if (std::ranges::all_of(integers.inputs, is_int8) && std::ranges::all_of(integers.outputs, is_int8))
      loops[&node] = {std::make_shared<const Graph>(std::move(integers)), loop->reverse};
  }
  return loops;
}

}  // namespace edgewise
