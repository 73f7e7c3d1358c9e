// Operators with state that lasts from run to run.
#include "formats/tflite/operators.h"
#include "formats/tflite/tensors.h"
#include "formats/tflite/write/rows.h"
#include "formats/tflite/writer.h"
#include "ops/random.h"
#include "ops/variable.h"

namespace edgewise::tflite {
namespace {

/// Its type stands in for "resource", which graphs lack.
TensorId variable_handle(Translator& graph, int64_t variable) {
  return graph.builtin("VAR_HANDLE", {}, {DataType::Int32, {}}, {.name = fmt::format("variable_{}", variable)});
}

/// Nothing if the operator is no recurrent layer, or shares its state with anything else.
std::optional<Builtin> verbatim_layer(const TfliteGraph& graph, const TfliteOperator& op,
                                      const std::vector<int>& uses) {
  const OperatorRow* row = find_row(op);
  if (row == nullptr || row->state_inputs == 0) return std::nullopt;
  Builtin layer{.op = op, .has_effects = true};
  for (size_t i = 0; i < std::min<size_t>(op.inputs.size(), 64); ++i) {
    const TensorId id = op.inputs[i];
    if ((row->state_inputs >> i & 1) == 0) continue;
    if (id == kNoTensor || !graph.tensors[id].is_variable || uses[id] > 1) return std::nullopt;
    layer.states[i] = graph.tensors[id];
  }
  if (layer.states.empty() || op.inputs[0] == kNoTensor) return std::nullopt;
  for (const TensorId id : op.intermediates)
    layer.intermediates.push_back(id != kNoTensor ? graph.tensors[id] : TfliteTensor());
  for (const TensorId id : op.outputs) {
    const std::optional<ElementType> element = id != kNoTensor ? element_of(graph.tensors[id]) : std::nullopt;
    if (!element || graph.tensors[id].shape.empty()) return std::nullopt;
    layer.outputs.push_back(element->with_shape(graph.tensors[id].shape));
  }
  return layer;
}

std::vector<int> tensor_uses(const TfliteGraph& graph) {
  std::vector<int> uses(graph.tensors.size());
  const auto count = [&](const std::vector<TensorId>& ids) {
    for (const TensorId id : ids) {
      if (id != kNoTensor) ++uses[id];
    }
  };
  count(graph.inputs);
  count(graph.outputs);
  for (const TfliteOperator& op : graph.operators) {
    count(op.inputs);
    count(op.outputs);
  }
  return uses;
}

}  // namespace

TensorId write_read_variable(Translator& graph, const Node& node, const ReadVariable& op) {
  return graph.builtin("READ_VARIABLE", {variable_handle(graph, op.variable)}, graph.type(node.output()));
}

Results write_write_variable(Translator& graph, const Node& node, const WriteVariable& op) {
  return graph.builtin_many("ASSIGN_VARIABLE", {variable_handle(graph, op.variable), node.input(0)}, {});
}

TensorId write_random(Translator& graph, const Node& node, const RandomFloats& op) {
  return graph.builtin(op.normal ? "RANDOM_STANDARD_NORMAL" : "RANDOM_UNIFORM", {graph.parameters(op.shape)},
                       graph.type(node.output()), {.seed = op.stream.seed, .seed2 = op.stream.seed2});
}

void keep_recurrent_layers(const TfliteModel& model, SourceModel& source, bool floats_too) {
  for (size_t index = 0; index < model.graphs.size(); ++index) {
    const TfliteGraph& graph = model.graphs[index];
    const std::vector<int> uses = tensor_uses(graph);
    for (const TfliteOperator& op : graph.operators) {
      const std::optional<Builtin> layer = verbatim_layer(graph, op, uses);
      if (!op.unread.empty()) continue;  // Its lowering refuses it.
      if (!layer || (!floats_too && graph.tensors[op.inputs[0]].type == TfliteType::Float32)) continue;
      SourceNode& node = *std::ranges::find(source.graphs[index].nodes, op.outputs, &SourceNode::outputs);
      // The file's shapes for the state and the results hold only for its own shape of input.
      node.lower = [layer = *layer, shape = graph.tensors[op.inputs[0]].shape, usual = node.lower](Lowering& lowering) {
        if (lowering.shape(lowering.input(0)) != shape) return usual(lowering);
        lowering.set_outputs(lowering.add_many(layer, lowering.inputs()));
      };
    }
  }
}

}  // namespace edgewise::tflite
