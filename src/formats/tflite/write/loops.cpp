// A StepLoop as WHILE. Its operands are the position, the results so far, the states, and last the sequence.
#include "formats/tflite/write/rows.h"
#include "formats/tflite/writer.h"
#include "ops/gather.h"
#include "ops/step_loop.h"

namespace edgewise::tflite {
namespace {

enum LoopOperand : size_t { kPosition, kStack, kFirstState };

std::shared_ptr<NamedGraph> named(Graph graph, std::string name) {
  auto result =
      std::make_shared<NamedGraph>(NamedGraph{.name = std::move(name), .came_from_tflite = true, .is_nested = true});
  for (size_t i = 0; i < graph.inputs.size(); ++i) result->inputs.push_back({fmt::format("input{}", i)});
  for (size_t i = 0; i < graph.outputs.size(); ++i) result->outputs.push_back({fmt::format("output{}", i)});
  result->graph = std::move(graph);
  return result;
}

Graph loop_test(const StepLoop& op, const std::vector<TensorType>& types, ConstantFolder& folder) {
  Graph graph;
  GraphBuilder builder(graph, folder);
  for (const TensorType& type : types) builder.add_input(type);
  const TensorId position = graph.inputs[kPosition];
  graph.outputs = {
      op.reverse ? binary_scalar(builder, BinaryKind::Greater, position, -1)
                 : binary_scalar(builder, BinaryKind::Less, position, static_cast<double>(types.back().shape[0]))};
  return graph;
}

Graph loop_body(const StepLoop& op, const std::vector<TensorType>& types, ConstantFolder& folder) {
  const Graph& step = *op.step;
  Graph graph{.tensors = step.tensors};
  GraphBuilder builder(graph, folder);
  const TensorId position = builder.add_input(types[kPosition]);
  const TensorId stack = builder.add_input(types[kStack]);
  graph.inputs.insert(graph.inputs.end(), step.inputs.begin() + 1, step.inputs.end());
  const TensorId sequence = builder.add_input(types.back());
  const TensorId item =
      reshape(builder, builder.add(Gather{.wraps = false}, {sequence, position}), step.shape(step.inputs[0]));
  for (Node node : step.nodes) {
    std::ranges::replace(node.inputs, step.inputs[0], item);
    graph.nodes.push_back(std::move(node));
  }
  // The results move along by one, so that no operator needs the position.
  const TensorId older = slice(builder, stack, 0, op.reverse ? 0 : 1, types[kStack].shape[0] - 1);
  const TensorId latest = unsqueeze(builder, step.outputs[0], 0);
  graph.outputs = {binary_scalar(builder, BinaryKind::Add, position, op.reverse ? -1 : 1),
                   concat(builder, op.reverse ? std::vector{latest, older} : std::vector{older, latest}, 0)};
  graph.outputs.insert(graph.outputs.end(), step.outputs.begin(), step.outputs.end());
  graph.outputs.push_back(sequence);
  return graph;
}

}  // namespace

Results write_step_loop(Translator& graph, const Node& node, const StepLoop& op) {
  const TensorType stack = graph.type(node.output());
  const TensorId zero = graph.add_scalar(stack.quantization.zero_point(), stack);
  std::vector<TensorId> operands = {graph.parameters({op.reverse ? stack.shape[0] - 1 : 0}),
                                    graph.builtin("BROADCAST_TO", {zero, graph.parameters(stack.shape)}, stack)};
  operands.insert(operands.end(), node.inputs.begin() + 1, node.inputs.end());
  operands.push_back(node.input(0));
  std::vector<TensorType> types;
  for (const TensorId id : operands) types.push_back(graph.type(id));
  const Builtin loop{.op = {.code = builtin_code("WHILE")},
                     .outputs = types,
                     .graphs = {named(loop_test(op, types, graph.folder()), "more steps"),
                                named(loop_body(op, types, graph.folder()), "step")}};
  const Results results = graph.add_many(loop, operands);
  return {results.begin() + kStack, results.end() - 1};
}

}  // namespace edgewise::tflite
