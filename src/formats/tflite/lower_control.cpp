// Branches, loops and resource variables.
#include "formats/tflite/lower.h"
#include "ops/variable.h"
#include "ops/while.h"

namespace edgewise::tflite {
namespace {

void check_arity(const OperatorView& op, int32_t index, size_t inputs, size_t outputs) {
  const TfliteGraph& nested = op.nested(index);
  require(nested.inputs.size() == inputs && nested.outputs.size() == outputs,
          "graph {} has {} inputs and {} outputs, but needs {} and {}", index, nested.inputs.size(),
          nested.outputs.size(), inputs, outputs);
}

std::vector<TensorId> arguments_from(const Lowering& graph, size_t first) {
  std::vector<TensorId> arguments;
  for (size_t i = first; i < graph.inputs().size(); ++i) arguments.push_back(graph.input(i));
  return arguments;
}

void call(Lowering& graph, const OperatorView& op, int32_t index, size_t first_argument) {
  std::vector<TensorId> arguments = arguments_from(graph, first_argument);
  check_arity(op, index, arguments.size(), graph.output_count());
  graph.inline_graph(index, std::move(arguments));
}

int64_t resource_operand(const Lowering& graph) {
  const int64_t variable = graph.integer(graph.input(0));
  require(variable < 0, "input 0 is no resource variable");
  return variable;
}

}  // namespace

void lower_if(Lowering& graph, const OperatorView& op) {
  call(graph, op, graph.integer(graph.input(0)) != 0 ? op.options.subgraph : op.options.second_subgraph, 1);
}

void lower_case(Lowering& graph, const OperatorView& op) {
  const std::vector<int32_t>& branches = op.options.branches;
  require(!branches.empty(), "it has no branches");
  const int64_t choice = graph.integer(graph.input(0));
  call(graph, op, choice >= 0 && choice < std::ssize(branches) ? branches[choice] : branches.back(), 1);
}

void lower_composite(Lowering& graph, const OperatorView& op) { call(graph, op, op.options.subgraph, 0); }

void lower_while(Lowering& graph, const OperatorView& op) {
  const std::vector<TensorId> arguments = arguments_from(graph, 0);
  const size_t count = arguments.size();
  require(graph.output_count() == count, "it has {} inputs but {} outputs", count, graph.output_count());
  check_arity(op, op.options.subgraph, count, 1);
  check_arity(op, op.options.second_subgraph, count, count);
  const TfliteGraph& body = op.nested(op.options.second_subgraph);
  While loop{static_cast<size_t>(op.options.subgraph), static_cast<size_t>(op.options.second_subgraph)};
  for (size_t i = 0; i < count; ++i) loop.invariant.push_back(body.outputs[i] == body.inputs[i] ? 1 : 0);
  const std::vector<TensorId> results = graph.add_many(loop, arguments);
  for (size_t i = 0; i < count; ++i) graph.set_output(i, loop.invariant[i] != 0 ? arguments[i] : results[i]);
}

/// Its graph is one of the model's initializers.
void lower_call_once(Lowering&, const OperatorView& op) { check_arity(op, op.options.subgraph, 0, 0); }

void lower_var_handle(Lowering& graph, const OperatorView& op) {
  graph.set_output(graph.add_scalar(static_cast<double>(op.options.variable), DataType::Int64));
}

void lower_read_variable(Lowering& graph, const OperatorView& op) {
  ReadVariable read{resource_operand(graph)};
  if (const std::optional<Shape> shape = op.fixed_output_shape()) read.type = op.output().with_shape(*shape);
  graph.set_output(graph.add(read, {}));
}

void lower_assign_variable(Lowering& graph, const OperatorView&) {
  graph.add_many(WriteVariable{resource_operand(graph)}, {graph.input(1)});
}

}  // namespace edgewise::tflite
