#include "aot/nested_graphs.h"

#include <algorithm>
#include <numeric>

#include "export/flatten.h"
#include "graph/lowering.h"
#include "passes/passes.h"

namespace edgewise::aot {
namespace {

class Nester {
 public:
  Nester(const SourceModel& model, ConstantFolder& folder) : model_(model), folder_(folder) {}

  /// These two are false if the node must be flattened.
  bool lower_branch(Lowering& lowering, const SourceNode& node) {
    if (lowering.is_known(lowering.input(0)) || lowering.element(lowering.input(0)) != DataType::Bool ||
        lowering.size(lowering.input(0)) != 1) {
      return false;
    }
    std::vector<TensorId> inputs = {lowering.input(0)};
    std::vector<Parameter> parameters;
    for (size_t i = 1; i < lowering.inputs().size(); ++i) add_operand(lowering, i, false, parameters, inputs);
    const NestedGraphs op{false, flattened(node.subgraphs[0], parameters), flattened(node.subgraphs[1], parameters)};
    if (!op.first || !op.second || result_types(*op.first) != result_types(*op.second) ||
        op.first->outputs.size() != lowering.output_count()) {
      return false;
    }
    lowering.set_outputs(lowering.add_many(op, inputs));
    return true;
  }

  bool lower_loop(Lowering& lowering, const SourceNode& node) {
    const SourceGraph& body = model_.graphs[node.subgraphs[1]];
    const size_t count = lowering.inputs().size();
    if (body.inputs.size() != count || body.outputs.size() != count || lowering.output_count() != count) return false;
    std::vector<TensorId> inputs;
    std::vector<Parameter> parameters;
    std::vector<size_t> changing;
    std::vector<TensorId> results;
    std::vector<TensorType> types;
    for (size_t i = 0; i < count; ++i) {
      if (body.inputs[i] == body.outputs[i]) continue;
      add_operand(lowering, i, true, parameters, inputs);
      changing.push_back(i);
      results.push_back(body.outputs[i]);
      types.push_back(lowering.type(lowering.input(i)));
    }
    for (size_t i = 0; i < count; ++i) {
      if (body.inputs[i] == body.outputs[i]) add_operand(lowering, i, false, parameters, inputs);
    }
    const NestedGraphs op{true, flattened(node.subgraphs[0], parameters),
                          flattened(node.subgraphs[1], parameters, &results)};
    if (!op.first || !op.second || result_types(*op.second) != types || op.first->outputs.size() != 1) return false;
    const TensorType& test = op.first->type(op.first->outputs[0]);
    if (test.element != DataType::Bool || test.size() != 1) return false;
    lowering.set_outputs(lowering.inputs());
    for (size_t i = 0; const TensorId result : lowering.add_many(op, inputs))
      lowering.set_output(changing[i++], result);
    return true;
  }

 private:
  struct Parameter {
    size_t position;  ///< Among the node's inputs.
    GraphTensor tensor;
  };

  static void add_operand(const Lowering& lowering, size_t position, bool changes, std::vector<Parameter>& parameters,
                          std::vector<TensorId>& inputs) {
    const TensorId id = lowering.input(position);
    parameters.push_back({position, {lowering.type(id), changes ? nullptr : lowering.graph().tensors[id].constant}});
    if (!parameters.back().tensor.constant) inputs.push_back(id);
  }

  static std::vector<TensorType> result_types(const Graph& graph) {
    std::vector<TensorType> types;
    for (const TensorId id : graph.outputs) types.push_back(graph.type(id));
    return types;
  }

  /// Null if it has no form with fixed shapes.
  std::shared_ptr<const Graph> flattened(size_t index, const std::vector<Parameter>& parameters,
                                         const std::vector<TensorId>* results = nullptr) {
    const SourceGraph& source = model_.graphs[index];
    if (source.inputs.size() != parameters.size() || std::ranges::count(active_, index) > 0) return nullptr;
    size_t first = SIZE_MAX;
    for (const Parameter& parameter : parameters) first = std::min(first, parameter.position);
    EntryPoint entry;
    entry.graph = index;
    std::vector<GraphTensor> arguments;
    for (const Parameter& parameter : parameters) {
      entry.inputs.push_back({"", source.inputs[parameter.position - first]});
      arguments.push_back(parameter.tensor);
    }
    for (const TensorId id : results != nullptr ? *results : source.outputs) entry.outputs.push_back({"", id});
    active_.push_back(index);
    auto [graph, obstacles] = flatten(model_, folder_, entry, arguments);
    active_.pop_back();
    if (!obstacles.empty()) return nullptr;
    optimize(graph, folder_);
    return std::make_shared<const Graph>(std::move(graph));
  }

  const SourceModel& model_;
  ConstantFolder& folder_;
  std::vector<size_t> active_;  ///< The graphs being flattened, which may not call themselves.
};

}  // namespace

void NestedGraphs::infer(Inference& inference) const {
  for (const TensorId id : second->outputs) inference.outputs.push_back(second->type(id));
}

void keep_control_flow(SourceModel& model, ConstantFolder& folder) {
  const auto nester = std::make_shared<Nester>(model, folder);
  for (SourceGraph& graph : model.graphs) {
    for (SourceNode& node : graph.nodes) {
      if ((node.op != "IF" && node.op != "WHILE") || node.subgraphs.size() != 2 || !node.lower) continue;
      node.lower = [nester, &node, flat = node.lower](Lowering& lowering) {
        if (!(node.op == "IF" ? nester->lower_branch(lowering, node) : nester->lower_loop(lowering, node)))
          flat(lowering);
      };
    }
  }
}

}  // namespace edgewise::aot
