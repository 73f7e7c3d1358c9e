#include "graph/source.h"

namespace edgewise {
namespace {

void validate_graph(const SourceGraph& graph, size_t graph_count) {
  std::vector<bool> defined(graph.tensors.size());
  for (size_t i = 0; i < defined.size(); ++i) {
    defined[i] = graph.tensors[i].constant != nullptr;
    if (defined[i]) validate(graph.tensors[i].info.type);
  }
  const auto name = [&](TensorId id) -> const std::string& {
    require(id >= 0 && id < std::ssize(graph.tensors), "tensor {} does not exist", id);
    return graph.tensors[id].info.name;
  };
  const auto read = [&](TensorId id) {
    const std::string& tensor = name(id);
    require(defined[id], "tensor '{}' is read before anything writes it", tensor);
  };
  const auto write = [&](TensorId id) {
    const std::string& tensor = name(id);
    require(!defined[id], "tensor '{}' is written twice", tensor);
    defined[id] = true;
  };

  for (const TensorId id : graph.inputs) {
    name(id);
    defined[id] = true;
  }
  for (const SourceNode& node : graph.nodes) {
    try {
      for (const size_t nested : node.subgraphs) require(nested < graph_count, "graph {} does not exist", nested);
      for (const TensorId id : node.inputs) {
        if (id != kNoTensor) read(id);
      }
      for (const TensorId id : node.outputs) {
        if (id != kNoTensor) write(id);
      }
    } catch (const Error& error) {
      throw with_context(error, describe(node));
    }
  }
  for (const TensorId id : graph.outputs) read(id);
}

}  // namespace

void validate(const SourceModel& model) {
  require(!model.graphs.empty(), "the model has no graph");
  int64_t nodes = 0;
  for (const SourceGraph& graph : model.graphs) nodes += std::ssize(graph.nodes);
  require_within(Limit::Nodes, nodes, "the model has {} nodes", nodes);
  for (const SourceGraph& graph : model.graphs) validate_graph(graph, model.graphs.size());
  for (const size_t graph : model.initializers) {
    require(graph < model.graphs.size() && model.graphs[graph].inputs.empty(), "graph {} cannot set up state", graph);
  }
  for (const SourceSignature& signature : model.signatures) {
    require(signature.graph < model.graphs.size(), "signature '{}' has no graph", signature.name);
    const SourceGraph& graph = model.graphs[signature.graph];
    for (const SourceSignature::Port& port : signature.inputs) {
      require(std::ranges::count(graph.inputs, port.tensor) > 0, "'{}' of signature '{}' is no input of its graph",
              port.name, signature.name);
    }
    for (const SourceSignature::Port& port : signature.outputs) {
      require(port.tensor >= 0 && port.tensor < std::ssize(graph.tensors), "'{}' of signature '{}' does not exist",
              port.name, signature.name);
    }
  }
}

std::string describe(const SourceNode& node) { return fmt::format("node '{}' ({})", node.name, node.op); }

}  // namespace edgewise
