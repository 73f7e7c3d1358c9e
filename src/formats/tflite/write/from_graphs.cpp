// From graphs whose nodes have become builtins to the tensors, operators and names of a TfliteModel.
#include <set>

#include "formats/tflite/operators.h"
#include "formats/tflite/tensors.h"
#include "formats/tflite/write/aliasing.h"
#include "formats/tflite/write/rows.h"
#include "formats/tflite/writer.h"
#include "ops/variable.h"

namespace edgewise::tflite {
namespace {

/// Each output needs a tensor of its own to bear its name, and an operator to write it.
void separate_outputs(Graph& graph, ConstantFolder& folder, bool may_be_inputs) {
  GraphBuilder builder(graph, folder);
  std::set<TensorId> taken(graph.inputs.begin(), may_be_inputs ? graph.inputs.begin() : graph.inputs.end());
  for (TensorId& id : graph.outputs) {
    if (!graph.is_constant(id) && taken.insert(id).second) continue;
    const TensorType type = builder.type(id);
    const TensorType* const operand = &type;
    const Builtin copy =
        make_builtin("RESHAPE", {&operand, 1}, {type}, {.dims = {type.shape.begin(), type.shape.end()}});
    id = builder.add(copy, {id, builder.add_integers({DataType::Int32, {type.rank()}}, type.shape)});
  }
}

void remove_unused_builtins(Graph& graph) {
  std::set<TensorId> needed(graph.outputs.begin(), graph.outputs.end());
  std::vector<Node> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const auto is_needed = [&](TensorId id) { return needed.contains(id); };
    if (!node->op.as<Builtin>()->has_effects && std::ranges::none_of(node->outputs, is_needed)) continue;
    needed.insert(node->inputs.begin(), node->inputs.end());
    kept.push_back(std::move(*node));
  }
  graph.nodes.assign(kept.rbegin(), kept.rend());
}

/// The graphs that loops have called for, which follow all others in the file.
struct NestedGraphs {
  size_t first_index;
  std::vector<std::shared_ptr<NamedGraph>> graphs;

  int32_t add(std::shared_ptr<NamedGraph> graph) {
    graphs.push_back(std::move(graph));
    return static_cast<int32_t>(first_index + graphs.size() - 1);
  }
};

class GraphExporter {
 public:
  GraphExporter(const NamedGraph& source, NestedGraphs& nested)
      : source_(source), graph_(source.graph), nested_(nested), result_{.name = source.name} {}

  TfliteGraph finish() && {
    name_tensors();
    for (const TensorId id : graph_.inputs) result_.inputs.push_back(tensor_for(id, ""));
    for (const Node& node : graph_.nodes) result_.operators.push_back(operator_for(node));
    for (const TensorId id : graph_.outputs) result_.outputs.push_back(tensor_for(id, ""));
    return std::move(result_);
  }

 private:
  std::string unused_name(const std::string& wanted) {
    std::string name = wanted;
    for (int& repeats = repeats_[wanted]; !taken_.insert(name).second;) name = fmt::format("{}_{}", wanted, ++repeats);
    return name;
  }

  std::string name_for(const Node& node) const {
    if (node.origins.empty()) return "";
    const auto given = source_.tensor_names.find(node.origins.back());
    return given != source_.tensor_names.end() ? given->second : node.origins.back()->name;
  }

  /// Of the operators that one of the model's nodes has become, the last gets its name.
  void name_tensors() {
    for (size_t i = 0; i < graph_.inputs.size(); ++i) names_[graph_.inputs[i]] = source_.inputs[i].tensor;
    for (size_t i = 0; i < graph_.outputs.size(); ++i) names_[graph_.outputs[i]] = source_.outputs[i].tensor;
    for (const auto& [id, name] : names_) taken_.insert(name);
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      const std::string own = name_for(*node);
      const std::string op = name_of(node->op.as<Builtin>()->op);
      for (const TensorId id : node->outputs) {
        if (!names_.contains(id))
          names_[id] = unused_name(own.empty() ? op : taken_.contains(own) ? own + "/" + op : own);
      }
    }
  }

  TensorId append(TfliteTensor tensor) {
    result_.tensors.push_back(std::move(tensor));
    return static_cast<TensorId>(result_.tensors.size() - 1);
  }

  TensorId tensor_for(TensorId id, const std::string& name_if_constant) {
    if (id == kNoTensor) return id;
    if (const auto known = indices_.find(id); known != indices_.end()) return known->second;
    const TensorType& type = graph_.tensors[id].type;
    const ConstantPtr& constant = graph_.tensors[id].constant;
    return indices_[id] = append({.name = names_.contains(id) ? names_[id] : unused_name(name_if_constant),
                                  .type = tflite_type_of(type.element),
                                  .shape = type.shape,
                                  .has_rank = true,
                                  .quantization = type.quantization,
                                  .data = constant ? constant->bytes() : Bytes()});
  }

  TfliteOperator operator_for(const Node& node) {
    const Builtin& builtin = *node.op.as<Builtin>();
    TfliteOperator op = builtin.op;
    op.inputs = op.outputs = op.intermediates = {};
    const std::string name = node.outputs.empty() ? name_of(op) : names_[node.output()];
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      op.inputs.push_back(builtin.states.contains(i) ? append(builtin.states.at(i))
                                                     : tensor_for(node.input(i), fmt::format("{}/{}", name, i)));
    }
    for (const TensorId id : node.outputs) op.outputs.push_back(tensor_for(id, ""));
    for (const TfliteTensor& tensor : builtin.intermediates) op.intermediates.push_back(append(tensor));
    if (!builtin.graphs.empty()) {
      op.options.subgraph = nested_.add(builtin.graphs[0]);
      op.options.second_subgraph = nested_.add(builtin.graphs[1]);
    }
    if (op.code == kVarHandle) result_.tensors[op.outputs[0]].type = TfliteType::Resource;
    return op;
  }

  const NamedGraph& source_;
  const Graph& graph_;
  NestedGraphs& nested_;
  TfliteGraph result_;
  std::map<TensorId, TensorId> indices_;
  std::map<TensorId, std::string> names_;
  std::set<std::string> taken_;
  std::map<std::string, int> repeats_;
};

TfliteGraph write_graph(NamedGraph& source, ConstantFolder& folder, NestedGraphs& nested) {
  Graph& graph = source.graph;
  if (!source.came_from_tflite) prefer_int8(graph, folder);
  Translator::apply(graph, folder, Translator::Goal::Builtins, source.came_from_tflite);
  separate_outputs(graph, folder, source.is_nested);
  remove_unused_builtins(graph);
  separate_aliases(graph, folder);
  return GraphExporter(source, nested).finish();
}

/// Assigns each variable that any graph reads.
NamedGraph initializer_for(const std::vector<NamedGraph>& graphs, ConstantFolder& folder,
                           const std::map<int64_t, Tensor>& state) {
  NamedGraph result{.name = "initialise", .came_from_tflite = true};
  GraphBuilder builder(result.graph, folder);
  std::set<int64_t> assigned;
  for (const NamedGraph& source : graphs) {
    for (const Node& node : source.graph.nodes) {
      const auto* read = node.op.as<ReadVariable>();
      if (read == nullptr || !read->type || !assigned.insert(read->variable).second) continue;
      const TensorType& type = *read->type;
      const TensorId value =
          state.contains(read->variable)
              ? builder.add_constant(state.at(read->variable))
              : broadcast(builder, builder.add_scalar(type.quantization.zero_point(), type), type.shape);
      builder.add_many(WriteVariable{read->variable}, {value});
    }
  }
  return result;
}

std::vector<SourceSignature::Port> signature_ports(const std::vector<NamedGraph::Port>& ports,
                                                   const std::vector<TensorId>& ids) {
  std::vector<SourceSignature::Port> result;
  for (size_t i = 0; i < ids.size(); ++i) result.push_back({ports[i].in_signature, ids[i]});
  return result;
}

}  // namespace

std::optional<std::string> refusal_to_write(const Graph& graph, const Node& node, ConstantFolder& folder) {
  Graph alone{.nodes = {node}};
  for (auto* ids : {&alone.nodes[0].inputs, &alone.nodes[0].outputs}) {
    for (TensorId& id : *ids) {
      if (id == kNoTensor) continue;
      alone.tensors.push_back(graph.tensors[id]);
      id = static_cast<TensorId>(alone.tensors.size() - 1);
    }
  }
  try {
    Translator::apply(alone, folder, Translator::Goal::Builtins);
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

TfliteModel from_graphs(std::vector<NamedGraph> graphs, ConstantFolder& folder,
                        const std::map<int64_t, Tensor>& state) {
  NamedGraph initializer = initializer_for(graphs, folder, state);
  const bool has_variables = !initializer.graph.nodes.empty();
  TfliteModel model;
  NestedGraphs nested{graphs.size() + (has_variables ? 1 : 0)};
  for (NamedGraph& source : graphs) {
    TfliteGraph& graph = model.graphs.emplace_back(write_graph(source, folder, nested));
    if (has_variables) {
      const Options call{.subgraph = static_cast<int32_t>(graphs.size())};
      graph.operators.insert(graph.operators.begin(), {.code = kCallOnce, .options = call});
    }
    if (source.signature.empty()) continue;
    model.signatures.push_back({source.signature, model.graphs.size() - 1, signature_ports(source.inputs, graph.inputs),
                                signature_ports(source.outputs, graph.outputs)});
  }
  if (has_variables) model.graphs.push_back(write_graph(initializer, folder, nested));
  for (size_t i = 0; i < nested.graphs.size(); ++i)
    model.graphs.push_back(write_graph(*nested.graphs[i], folder, nested));
  return model;
}

void decompose(Graph& graph, ConstantFolder& folder) { Translator::apply(graph, folder, Translator::Goal::Decomposed); }

}  // namespace edgewise::tflite
