// From a TfliteModel to the form that the runtime takes.
#include <memory>
#include <set>

#include "formats/tflite/compression.h"
#include "formats/tflite/list_update.h"
#include "formats/tflite/operators.h"
#include "formats/tflite/tensors.h"
#include "ops/compose.h"
#include "ops/variable.h"

namespace edgewise::tflite {
namespace {

using SharedModel = std::shared_ptr<const TfliteModel>;

void check_indices(const TfliteGraph& graph) {
  const auto check = [&](const std::vector<TensorId>& ids, TensorId lowest) {
    for (const TensorId id : ids)
      require(id >= lowest && id < std::ssize(graph.tensors), "tensor {} does not exist", id);
  };
  check(graph.inputs, 0);
  check(graph.outputs, 0);
  for (const TfliteOperator& op : graph.operators) {
    for (const auto* ids : {&op.inputs, &op.outputs, &op.intermediates}) check(*ids, kNoTensor);
  }
}

/// Resource variables are known by name across graphs. Their numbers count down from -1, and are kept in the options.
void number_resources(TfliteModel& model) {
  std::map<std::pair<std::string, std::string>, int64_t> numbers;
  for (TfliteGraph& graph : model.graphs) {
    for (TfliteOperator& op : graph.operators) {
      if (op.code != kVarHandle) continue;
      const int64_t next = -1 - std::ssize(numbers);
      op.options.variable = numbers.try_emplace({op.options.container, op.options.name}, next).first->second;
    }
  }
}

/// Gives the outputs the quantisation that the file declares, which is what TFLite's next kernel would read, and
/// narrows those that are float16.
void label_outputs(Lowering& graph, const OperatorView& op) {
  const std::vector<Node>& nodes = graph.graph().nodes;
  if (graph.call() || (!nodes.empty() && nodes.back().dynamic)) return;
  for (size_t i = 0; i < graph.output_count(); ++i) {
    TensorId result = graph.outputs()[i];
    if (result == kNoTensor) continue;
    const ElementType declared = op.output(i);
    if (declared.element == DataType::Float16 && graph.element(result) == DataType::Float32) {
      result = cast(graph, result, DataType::Float16);
    }
    require(graph.element(result) == declared.element, "output {} is declared as {}, but is {}", i, declared.element,
            graph.element(result));
    graph.set_output(i, reinterpret(graph, result, declared));
  }
}

void require_outputs_given(const Lowering& graph, const OperatorRow& row) {
  for (size_t i = 0; i < graph.output_count() && !graph.call(); ++i) {
    const bool is_scratch = i < 64 && (row.scratch_outputs >> i & 1) != 0;
    require_supported(!graph.has_output(i) || graph.outputs()[i] != kNoTensor || is_scratch,
                      "output {} is not supported", i);
  }
}

std::vector<size_t> nested_graphs(const Options& options) {
  std::vector<size_t> result(options.branches.begin(), options.branches.end());
  for (const int32_t index : {options.subgraph, options.second_subgraph}) {
    if (index != 0) result.push_back(index);
  }
  return result;
}

/// State starts at zero, as in TFLite. Some files store that zero.
void require_no_initial_values(const TfliteTensor& state) {
  const auto zero_point =
      static_cast<std::byte>(state.quantization.zero_points.empty() ? 0 : state.quantization.zero_points[0]);
  const auto is_zero = [&](std::byte value) { return value == std::byte() || value == zero_point; };
  require_supported(std::ranges::all_of(state.data.span(), is_zero),
                    "tensor '{}' is a variable with initial values, which is not supported", state.name);
}

bool assigns_variables(const TfliteModel& model) {
  return std::ranges::any_of(model.graphs, [](const TfliteGraph& graph) {
    return std::ranges::count(graph.operators, kAssignVariable, &TfliteOperator::code) > 0;
  });
}

class GraphConverter {
 public:
  GraphConverter(SharedModel model, size_t index)
      : model_(std::move(model)),
        index_(index),
        graph_(model_->graphs[index]),
        is_written_(graph_.tensors.size()),
        writers_(graph_.tensors.size()) {
    check_indices(graph_);
    for (const TensorId id : graph_.inputs) is_written_[id] = true;
    for (const TfliteOperator& op : graph_.operators) {
      for (const TensorId id : op.outputs) {
        if (id == kNoTensor) continue;
        is_written_[id] = true;
        writers_[id] = &op;
      }
    }
  }

  /// `calls_have_effects` tells whether running a nested graph may assign a variable.
  SourceGraph convert(bool calls_have_effects) {
    result_ = {.name = graph_.name, .inputs = graph_.inputs, .outputs = graph_.outputs};
    for (TensorId id = 0; id < std::ssize(graph_.tensors); ++id) result_.tensors.push_back(convert_tensor(id));
    for (size_t i = 0; i < graph_.operators.size(); ++i) {
      SourceNode node = convert_operator(i);
      node.has_side_effects =
          graph_.operators[i].code == kAssignVariable || (calls_have_effects && !node.subgraphs.empty());
      result_.nodes.push_back(std::move(node));
    }
    for (const TensorId id : std::set(graph_.outputs.begin(), graph_.outputs.end())) {
      if (is_state(id)) read_state(id, id);
    }
    return std::move(result_);
  }

 private:
  /// Converters also mark as variable a state that the graph computes afresh on each run.
  bool is_state(TensorId id) const { return id != kNoTensor && graph_.tensors[id].is_variable && !is_written_[id]; }

  /// An NPU's compiler gives its operators working memory as inputs that nothing writes.
  bool is_scratch(TensorId id) const {
    return id != kNoTensor && !is_written_[id] && !is_state(id) && !result_.tensors[id].constant;
  }

  SourceTensor convert_tensor(TensorId id) const {
    const TfliteTensor& tensor = graph_.tensors[id];
    SourceTensor result = describe_tensor(tensor);
    if (is_state(id)) {
      require_no_initial_values(tensor);
      result.variable = variable_number(index_, id);
    }
    const bool has_values = tensor.data.size() > 0 || tensor.sparsity || std::ranges::count(tensor.shape, 0) > 0;
    if (is_written_[id] || is_state(id) || !has_values) return result;
    if (element_of(tensor)) {
      result.info.type.shape = tensor.shape;
      result.constant = constant_of(tensor, graph_);
    } else {  // Its readers are refused, unless they are the user's own.
      result.info.type = {DataType::UInt8, {static_cast<int64_t>(tensor.data.size())}};
      result.constant = Constant::stored(tensor.data);
    }
    return result;
  }

  SourceNode convert_operator(size_t position) {
    const TfliteOperator& op = graph_.operators[position];
    const OperatorRow* row = find_row(op);
    SourceNode node{.op = name_of(op), .inputs = op.inputs, .outputs = op.outputs, .options = op.custom_options};
    if (!op.outputs.empty() && op.outputs[0] != kNoTensor) node.name = graph_.tensors[op.outputs[0]].name;
    if (node.name.empty()) node.name = fmt::format("{}_{}", node.op, position);
    node.subgraphs = nested_graphs(op.options);
    if (const auto update = op.unread.empty() ? match_list_update(graph_, writers_, op) : std::nullopt) {
      node.inputs = {update->list, update->index, update->item};
      node.lower = lower_list_update;
    } else if (row != nullptr && row->lower != nullptr) {
      node.lower = lowering_of(position, *row);
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!node.lower && is_scratch(node.inputs[i])) node.inputs[i] = kNoTensor;
      if (!is_state(node.inputs[i])) continue;
      const bool updates_it = row != nullptr && i < 64 && (row->state_inputs >> i & 1) != 0;
      node.inputs[i] = updates_it ? kNoTensor : snapshot(node.inputs[i]);
    }
    return node;
  }

  /// Why an operator cannot be lowered, whatever its shapes.
  std::optional<std::string> fault_of(const TfliteOperator& op, const OperatorRow& row) const {
    if (!op.unread.empty()) return op.unread + " is not supported";
    for (size_t i = row.most_inputs; i < op.inputs.size(); ++i) {
      if (op.inputs[i] == kNoTensor) continue;
      return fmt::format("input {} ('{}') is not supported", i, graph_.tensors[op.inputs[i]].name);
    }
    for (const auto* ids : {&op.inputs, &op.outputs}) {
      for (const TensorId id : *ids) {
        if (id != kNoTensor && !element_of(graph_.tensors[id])) return refusal_of(graph_.tensors[id]);
      }
    }
    return std::nullopt;
  }

  std::function<void(Lowering&)> lowering_of(size_t position, const OperatorRow& row) const {
    if (const std::optional<std::string> fault = fault_of(graph_.operators[position], row)) {
      return [text = *fault](Lowering&) { fail(ErrorKind::Unsupported, "{}", text); };
    }
    return [model = model_, index = index_, position, &row](Lowering& graph) {
      const OperatorView view(*model, index, position);
      row.lower(graph, view);
      require_outputs_given(graph, row);
      label_outputs(graph, view);
    };
  }

  /// A new tensor that holds a variable tensor's value at this point, for an operator that only reads it.
  TensorId snapshot(TensorId variable) {
    result_.tensors.push_back(describe_tensor(graph_.tensors[variable]));
    const auto copy = static_cast<TensorId>(result_.tensors.size() - 1);
    read_state(variable, copy);
    return copy;
  }

  void read_state(TensorId variable, TensorId target) {
    const TfliteTensor& tensor = graph_.tensors[variable];
    const ReadVariable read{variable_number(index_, variable),
                            ElementType(result_.tensors[variable].info.type).with_shape(tensor.shape)};
    result_.nodes.push_back(
        {.name = tensor.name, .op = "READ_VARIABLE", .outputs = {target}, .lower = [read](Lowering& graph) {
           graph.set_output(graph.add(read, {}));
         }});
  }

  SharedModel model_;
  size_t index_;
  const TfliteGraph& graph_;
  std::vector<bool> is_written_;  ///< By an operator or the caller.
  std::vector<const TfliteOperator*> writers_;
  SourceGraph result_;
};

/// A caller could neither fill nor read such a tensor, so the model is refused, along with all else that it lacks.
void check_interface(const TfliteModel& model, const SourceModel& source) {
  if (model.graphs.empty()) return;
  const TfliteGraph& main = model.graphs.front();
  for (const auto* ids : {&main.inputs, &main.outputs}) {
    for (const TensorId id : *ids) {
      if (element_of(main.tensors[id])) continue;
      std::set<std::string> unknown;
      for (const SourceGraph& graph : source.graphs) {
        for (const SourceNode& node : graph.nodes) {
          if (!node.lower) unknown.insert(node.op);
        }
      }
      std::string others;
      for (const std::string& name : unknown) others += (others.empty() ? "; nor are the operators " : ", ") + name;
      fail(ErrorKind::Unsupported, "{}{}", refusal_of(main.tensors[id]), others);
    }
  }
}

std::vector<size_t> initializers_of(const TfliteModel& model) {
  std::vector<size_t> result;
  for (const TfliteGraph& graph : model.graphs) {
    for (const TfliteOperator& op : graph.operators) {
      const size_t index = op.options.subgraph;
      if (op.code == kCallOnce && std::ranges::count(result, index) == 0) result.push_back(index);
    }
  }
  return result;
}

}  // namespace

SourceModel to_source(TfliteModel model) {
  expand_decoded_constants(model);
  number_resources(model);
  SourceModel result{.format = "TFLite",
                     .signatures = model.signatures,
                     .initializers = initializers_of(model),
                     .metadata = model.metadata};
  if (!model.description.empty()) result.properties["description"] = model.description;
  const bool calls_have_effects = assigns_variables(model);
  const auto shared = std::make_shared<const TfliteModel>(std::move(model));
  for (size_t index = 0; index < shared->graphs.size(); ++index) {
    result.graphs.push_back(GraphConverter(shared, index).convert(calls_have_effects));
  }
  check_interface(*shared, result);
  return result;
}

}  // namespace edgewise::tflite
