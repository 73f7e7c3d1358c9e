#include "formats/tflite/shape_forecast.h"

#include <algorithm>

#include "base/limits.h"
#include "graph/lowering.h"

namespace edgewise::tflite {
namespace {

class Forecaster {
 public:
  /// Nothing stands for a tensor whose shape is not known.
  using Known = std::vector<std::optional<GraphTensor>>;

  Forecaster(const SourceModel& model, ConstantFolder& folder) : model_(model), folder_(folder) {}

  Known tensors_of(const SourceGraph& graph, const Known& arguments, int depth) {
    Known tensors(graph.tensors.size());
    if (arguments.size() != graph.inputs.size() || depth > limit(Limit::Nesting)) return tensors;
    for (size_t id = 0; id < tensors.size(); ++id) {
      const SourceTensor& declared = graph.tensors[id];
      if (declared.constant) tensors[id] = GraphTensor{declared.info.type, declared.constant};
    }
    for (size_t i = 0; i < arguments.size(); ++i) tensors[graph.inputs[i]] = arguments[i];
    for (const SourceNode& node : graph.nodes) {
      if (--budget_ < 0) break;
      Known inputs;
      for (const TensorId id : node.inputs) inputs.push_back(id == kNoTensor ? std::nullopt : tensors[id]);
      const Known results = results_of(node, inputs, depth);
      for (size_t i = 0; i < std::min(results.size(), node.outputs.size()); ++i) {
        if (node.outputs[i] != kNoTensor) tensors[node.outputs[i]] = results[i];
      }
    }
    return tensors;
  }

 private:
  Known results_of(const SourceNode& node, const Known& inputs, int depth) {
    if (node.op == "WHILE" && node.subgraphs.size() == 2) return after_loop(node.subgraphs[1], inputs, depth);
    if ((node.op == "IF" || node.op == "STABLEHLO_CASE") && !inputs.empty() && !(inputs[0] && inputs[0]->constant)) {
      return after_any_of(node.subgraphs, {inputs.begin() + 1, inputs.end()}, depth);
    }
    try {
      return after_lowering(node, inputs, depth);
    } catch (const Lowering::ValuesNeeded&) {
      return {};
    } catch (const Error&) {  // The run reports it, if it gets this far.
      return {};
    }
  }

  Known after_lowering(const SourceNode& node, const Known& inputs, int depth) {
    if (!node.lower) return {};
    Graph graph;
    GraphBuilder builder(graph, folder_);
    std::vector<TensorId> ids(inputs.size(), kNoTensor);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (node.inputs[i] == kNoTensor) continue;
      const std::optional<GraphTensor>& input = inputs[i];
      if (!input) return {};
      ids[i] = input->constant ? builder.add_constant(input->type, input->constant) : builder.add_input(input->type);
    }
    Lowering lowering(graph, folder_, node, ids);
    node.lower(lowering);
    if (!graph.nodes.empty() && graph.nodes.back().dynamic) return {};
    const std::optional<Lowering::Call>& call = lowering.call();
    Known found;
    for (const TensorId id : call ? call->arguments : lowering.outputs()) {
      found.push_back(id == kNoTensor ? std::nullopt : std::optional(graph.tensors[id]));
    }
    return call ? after_call(call->graph, found, depth) : found;
  }

  Known after_call(size_t index, const Known& arguments, int depth) {
    if (index >= model_.graphs.size()) return {};
    const Known tensors = tensors_of(model_.graphs[index], arguments, depth + 1);
    Known results;
    for (const TensorId id : model_.graphs[index].outputs) results.push_back(tensors[id]);
    return results;
  }

  Known after_any_of(const std::vector<size_t>& branches, const Known& arguments, int depth) {
    Known results;
    for (size_t i = 0; i < branches.size(); ++i) {
      const Known branch = after_call(branches[i], arguments, depth);
      results = common_to(i == 0 ? branch : results, branch);
    }
    return results;
  }

  /// A value that changes its shape may change another's in the next turn, so this repeats until no more are lost.
  Known after_loop(size_t body, const Known& inputs, int depth) {
    const auto count_known = [](const Known& values) {
      return std::ranges::count_if(values, [](const auto& value) { return value.has_value(); });
    };
    Known carried = common_to(inputs, inputs);
    // A body computes shapes from the constants that it hands on untouched.
    const SourceGraph* graph = body < model_.graphs.size() ? &model_.graphs[body] : nullptr;
    if (graph == nullptr || graph->inputs.size() != inputs.size() || graph->outputs.size() != inputs.size()) return {};
    for (;;) {
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (graph->outputs[i] == graph->inputs[i]) carried[i] = inputs[i];
      }
      Known next = common_to(carried, after_call(body, carried, depth));
      if (budget_ < 0 || depth >= limit(Limit::Nesting)) return {};
      if (count_known(next) == count_known(carried)) return next;
      carried = std::move(next);
    }
  }

  /// The types on which the two agree, without their values.
  static Known common_to(const Known& a, const Known& b) {
    Known result(a.size());
    for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
      if (a[i] && b[i] && a[i]->type.shape == b[i]->type.shape) result[i] = GraphTensor{a[i]->type};
    }
    return result;
  }

  const SourceModel& model_;
  ConstantFolder& folder_;
  int64_t budget_ = limit(Limit::Nodes);  ///< Nested branches would otherwise take exponential time.
};

}  // namespace

std::vector<std::optional<TensorType>> forecast_types(const SourceModel& model, ConstantFolder& folder, size_t graph,
                                                      const std::vector<TensorType>& inputs) {
  Forecaster::Known arguments;
  for (const TensorType& type : inputs) arguments.emplace_back(GraphTensor{type});
  std::vector<std::optional<TensorType>> types;
  for (const auto& tensor : Forecaster(model, folder).tensors_of(model.graphs[graph], arguments, 0)) {
    types.push_back(tensor ? std::optional(tensor->type) : std::nullopt);
  }
  return types;
}

}  // namespace edgewise::tflite
