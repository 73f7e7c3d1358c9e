// From ONNX's graphs, which refer to tensors by name, to a SourceModel. Functions are expanded where they are called.
#include "formats/reader.h"

#include <unordered_map>

#include "base/text.h"
#include "formats/onnx/external_data.h"
#include "formats/onnx/labels.h"
#include "formats/onnx/lower/node_lowering.h"
#include "formats/onnx/operators.h"
#include "formats/onnx/rewrites.h"
#include "formats/onnx/sequences.h"

namespace edgewise::onnx {
namespace {

/// A graph that is being filled.
struct GraphDraft {
  SourceGraph graph;
  std::vector<int64_t> codes;      ///< Per tensor, the file's element type if it is a stored one.
  std::vector<TensorId> captures;  ///< The enclosing graph's tensors that are this one's last inputs.

  TensorId add(SourceTensor tensor, int64_t code = 0) {
    graph.tensors.push_back(std::move(tensor));
    codes.push_back(code);
    return static_cast<TensorId>(codes.size() - 1);
  }
  TensorId add_constant(std::string name, const StoredTensor::Decoded& stored) {
    return add({.info = {std::move(name), stored.type}, .constant = stored.constant}, stored.code);
  }
};

/// The call of a function whose body is being expanded. The main graph counts as one.
struct Call {
  const FunctionProto* function = nullptr;
  const Call* caller = nullptr;
  Attributes arguments;
  std::string prefix;  ///< For the names of its nodes and tensors.
  int64_t opset = 0;
};

/// The names that a graph or a function body can see.
struct Scope {
  const GraphProto& proto;
  GraphDraft& target;
  const Call& call;
  Scope* outer;
  int depth;
  std::unordered_map<std::string, TensorId> tensors = {};
};

int64_t default_opset(const Opsets& opsets, int64_t fallback) { return opsets.contains("") ? opsets.at("") : fallback; }

/// The node's attributes, with references replaced by what the caller gave.
Attributes bind_attributes(const NodeProto& node, const Call& call) {
  Attributes bound;
  for (const Attribute& attribute : node.attributes) {
    const Attribute* value = attribute.reference.empty() ? &attribute : call.arguments.find(attribute.reference);
    if (value == nullptr && call.function != nullptr) value = call.function->defaults.find(attribute.reference);
    if (value == nullptr) continue;
    Attribute& copy = bound.attributes.emplace_back(*value);
    copy.name = attribute.name;
    copy.was_read = false;  // By a rewrite, or as an argument of the call.
  }
  return bound;
}

void check_interface(const GraphProto& graph) {
  for (const ValueInfo& input : graph.inputs) {
    try {
      require_supported(input.code != 0, "only tensors and sequences of them are supported, not maps or optionals");
      TensorType smallest{data_type(input.code), input.info.type.shape};
      std::ranges::replace(smallest.shape, -1, 1);
      validate(smallest);
    } catch (const Error& error) {
      throw with_context(error, fmt::format("input '{}'", input.info.name));
    }
  }
  for (const ValueInfo& output : graph.outputs) {
    require_supported(output.code == 0 || find_data_type(output.code).has_value(),
                      "output '{}' has an element type ({}) that is not supported", output.info.name, output.code);
  }
}

void replace_values(StoredTensor::Decoded& tensor, const Tensor& values) {
  require_input(values.type() == tensor.type, "{} cannot replace {}", values.type(), tensor.type);
  tensor.constant = Constant::stored(Bytes::copy_of(values.data(), values.byte_size()));
}

/// Makes inputs of the initialisers that are to be fed, and returns those that could be.
std::vector<TensorInfo> expose_initializers(ModelProto& proto, const std::vector<std::string>& fed) {
  constexpr int64_t kFirstWithDefaults = 4;  // Until then, every initialiser had to be listed as an input.
  GraphProto& graph = proto.graph;
  std::vector<TensorInfo> overridable;
  for (const ValueInfo& input : graph.initialized_inputs) {
    if (proto.ir_version < kFirstWithDefaults) break;
    overridable.push_back(input.info);
    if (std::ranges::count(fed, input.info.name) == 0) continue;
    graph.initializers.erase(input.info.name);
    graph.inputs.push_back(input);
  }
  return overridable;
}

class Converter {
 public:
  Converter(const ModelProto& proto, ExternalData& external, const Overrides& overrides, SourceModel& model)
      : proto_(proto), external_(external), overrides_(overrides), model_(model) {}

  /// Appends a graph to the model. `outer` is null for the main graph.
  NestedGraph convert_graph(const GraphProto& proto, const Call& call, Scope* outer, std::vector<TensorId>& captures) {
    NestedGraph result{.index = model_.graphs.size(), .own_inputs = proto.inputs.size()};
    model_.graphs.emplace_back();
    GraphDraft target{{.name = proto.name}};
    Scope scope{proto, target, call, outer, outer != nullptr ? outer->depth + 1 : 0};
    for (const ValueInfo& input : proto.inputs) {
      target.graph.inputs.push_back(define(scope, input.info.name));
      target.graph.tensors.back().info = input.info;
    }
    convert_nodes(scope);
    for (const ValueInfo& value : proto.annotations) annotate(scope, value);
    for (const ValueInfo& output : proto.outputs) {
      annotate(scope, output);
      target.graph.outputs.push_back(resolve(scope, output.info.name));
      result.outputs.push_back(output.info.type);
    }
    result.first_capture = captures.size();
    result.captures = target.captures.size();
    captures.insert(captures.end(), target.captures.begin(), target.captures.end());
    model_.graphs[result.index] = std::move(target.graph);
    return result;
  }

 private:
  /// Records what the file claims about a tensor that a node writes.
  static void annotate(Scope& scope, const ValueInfo& value) {
    const auto found = scope.tensors.find(value.info.name);
    if (found == scope.tensors.end() || value.code == 0) return;
    SourceTensor& tensor = scope.target.graph.tensors[found->second];
    if (!tensor.constant && std::ranges::count(scope.target.graph.inputs, found->second) == 0) tensor.info = value.info;
  }

  static TensorId bind(Scope& scope, const std::string& name, TensorId id) {
    require(!scope.proto.initializers.contains(name) && scope.tensors.emplace(name, id).second,
            "tensor '{}' is written twice", name);
    return id;
  }

  static TensorId define(Scope& scope, const std::string& name) {
    return bind(scope, name, scope.target.add({{.name = scope.call.prefix + name, .has_shape = false}}));
  }

  TensorId resolve(Scope& scope, const std::string& name) {
    if (const auto found = scope.tensors.find(name); found != scope.tensors.end()) return found->second;
    const auto stored = scope.proto.initializers.find(name);
    if (stored == scope.proto.initializers.end()) return scope.tensors[name] = capture(scope, name);
    try {
      StoredTensor::Decoded tensor = stored->second.decode(external_);
      if (scope.depth == 0 && overrides_.replaced.contains(name)) replace_values(tensor, overrides_.replaced.at(name));
      return scope.tensors[name] = scope.target.add_constant(name, tensor);
    } catch (const Error& error) {
      throw with_context(error, fmt::format("tensor '{}'", name));
    }
  }

  /// A constant of the enclosing graph is shared; any other tensor becomes an input.
  TensorId capture(Scope& scope, const std::string& name) {
    require(scope.outer != nullptr, "tensor '{}' is read, but nothing writes it", name);
    const TensorId outer_id = resolve(*scope.outer, name);
    if (outer_id == kNoTensor) return kNoTensor;
    const SourceTensor& tensor = scope.outer->target.graph.tensors[outer_id];
    if (tensor.constant) return scope.target.add(tensor, scope.outer->target.codes[outer_id]);
    scope.target.captures.push_back(outer_id);
    return scope.target.graph.inputs.emplace_back(scope.target.add({{.name = name, .has_shape = false}}));
  }

  void convert_nodes(Scope& scope) {
    require_within(Limit::Nesting, scope.depth, "graphs and functions nest too deep");
    for (const NodeProto& proto : scope.proto.nodes) {
      // Functions that call one another can expand to exponentially many nodes.
      require_within(Limit::Nodes, ++node_count_, "the model has too many nodes");
      SourceNode node{.name = scope.call.prefix + proto.name, .op = proto.op};
      try {
        convert_node(scope, proto, node);
      } catch (const Error& error) {
        throw with_context(error, describe(node));
      }
    }
  }

  void convert_node(Scope& scope, const NodeProto& proto, SourceNode node) {
    for (const std::string& name : proto.inputs) node.inputs.push_back(name.empty() ? kNoTensor : resolve(scope, name));
    const auto function = proto_.functions.find({proto.op, proto.overload});
    if (function != proto_.functions.end()) return expand(scope, proto, node, function->second);

    auto facts = std::make_shared<NodeFacts>(NodeFacts{bind_attributes(proto, scope.call), scope.call.opset});
    facts->serial = node_count_;
    facts->own_inputs = node.inputs.size();
    facts->names = std::make_shared<OperandNames>(OperandNames{proto.inputs, proto.outputs});
    for (const TensorId id : node.inputs) facts->stored_codes.push_back(id == kNoTensor ? 0 : scope.target.codes[id]);
    Lower* lower = proto.lower != nullptr ? proto.lower : find_lowering(proto.op);
    if (lower != nullptr) {
      convert_attributes(scope, *facts, node);
      node.lower = [lower, facts](Lowering& lowering) { NodeLowering::run(*lower, *facts, lowering); };
    }
    if (proto.op == "Constant" && facts->tensors.size() == 1 && facts->has_only({"value", "sparse_value"}) &&
        proto.inputs.empty() && proto.outputs.size() == 1) {
      const std::string& name = proto.outputs.front();
      bind(scope, name, scope.target.add_constant(scope.call.prefix + name, facts->tensors.begin()->second));
      return;
    }
    for (const std::string& name : proto.outputs)
      node.outputs.push_back(name.empty() ? kNoTensor : define(scope, name));
    scope.target.graph.nodes.push_back(std::move(node));
  }

  void convert_attributes(Scope& scope, NodeFacts& facts, SourceNode& node) {
    for (Attribute& attribute : facts.attributes) {
      if (attribute.tensor) facts.tensors[attribute.name] = attribute.tensor->decode(external_);
      if (!attribute.graph) continue;
      facts.graphs[attribute.name] = convert_graph(*attribute.graph, scope.call, &scope, node.inputs);
      node.subgraphs.push_back(facts.graphs[attribute.name].index);
      attribute.graph = nullptr;
    }
  }

  void expand(Scope& scope, const NodeProto& proto, const SourceNode& node, const FunctionProto& function) {
    for (const Call* call = &scope.call; call != nullptr; call = call->caller) {
      require(call->function != &function, "the function calls itself");
    }
    const GraphProto& body = function.body;
    require(node.inputs.size() <= body.inputs.size() && proto.outputs.size() <= body.outputs.size(),
            "the function has only {} inputs and {} outputs", body.inputs.size(), body.outputs.size());
    const Call call{&function, &scope.call, bind_attributes(proto, scope.call), node.name + "/",
                    default_opset(function.opsets, scope.call.opset)};
    Scope inner{body, scope.target, call, nullptr, scope.depth + 1};
    for (size_t i = 0; i < body.inputs.size(); ++i) {
      bind(inner, body.inputs[i].info.name, i < node.inputs.size() ? node.inputs[i] : kNoTensor);
    }
    convert_nodes(inner);

    // A last node gives the results the caller's names.
    SourceNode results{.name = node.name, .op = node.op};
    for (size_t i = 0; i < proto.outputs.size(); ++i) {
      if (proto.outputs[i].empty()) continue;
      results.inputs.push_back(resolve(inner, body.outputs[i].info.name));
      results.outputs.push_back(define(scope, proto.outputs[i]));
    }
    results.lower = [](Lowering& lowering) { lowering.set_outputs(lowering.inputs()); };
    scope.target.graph.nodes.push_back(std::move(results));
  }

  const ModelProto& proto_;
  ExternalData& external_;
  const Overrides& overrides_;
  SourceModel& model_;
  int64_t node_count_ = 0;
};

}  // namespace

SourceModel read(const Bytes& file, ExternalData& external, const Overrides& overrides) {
  ModelProto proto = parse_model(file);
  SourceModel model{.format = "ONNX", .metadata = proto.metadata, .properties = proto.properties};
  model.overridable = expose_initializers(proto, overrides.fed);
  model.encoded = encode_labels(proto.graph);
  for (EncodedValue& sequence : replace_sequences(proto.graph, /*is_main=*/true))
    model.encoded.push_back(std::move(sequence));
  check_interface(proto.graph);
  const Call main{.opset = default_opset(proto.opsets, INT64_MAX)};
  rewrite(proto.graph, main.opset);
  for (auto& [name, function] : proto.functions) {
    replace_sequences(function.body, /*is_main=*/false);
    rewrite(function.body, default_opset(function.opsets, main.opset));
  }

  if (proto.opsets.contains("")) model.properties["opset"] = std::to_string(main.opset);
  std::vector<TensorId> no_captures;
  Converter(proto, external, overrides, model).convert_graph(proto.graph, main, nullptr, no_captures);
  if (const auto files = external.locations(); !files.empty()) model.properties["external_data"] = join(files, "\n");
  return model;
}

}  // namespace edgewise::onnx
