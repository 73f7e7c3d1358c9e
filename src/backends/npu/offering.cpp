#include "backends/npu/offering.h"

#include <algorithm>

#include "formats/reader.h"
#include "formats/tflite/abi/builtin_data.h"
#include "formats/tflite/tensors.h"
#include "formats/tflite/write/rows.h"
#include "formats/tflite/writer.h"
#include "passes/passes.h"

namespace edgewise::npu {
namespace {

bool is_plain(const Node& node) { return !node.dynamic && !node.op.uses_environment(); }

/// Here, once for the whole graph, or else the writer would change the sign on either side of every node.
void make_signed(Graph& graph, ConstantFolder& folder) {
  if (graph.nodes.empty() || !graph.nodes.back().dynamic) return tflite::prefer_int8(graph, folder);
  Node last = std::move(graph.nodes.back());  // Nothing may follow it, so its inputs are treated as outputs.
  graph.nodes.pop_back();
  const auto count = std::ssize(graph.outputs);
  graph.outputs.insert(graph.outputs.end(), last.inputs.begin(), last.inputs.end());
  tflite::prefer_int8(graph, folder);
  last.inputs.assign(graph.outputs.begin() + count, graph.outputs.end());
  graph.outputs.resize(count);
  graph.nodes.push_back(std::move(last));
}

}  // namespace

Offering::Offering(const Source& source, Ask ask)
    : source_(source.model.graphs[source.graph]),
      folder_(source.folder),
      ask_(std::move(ask)),
      is_tflite_(tflite::recognises(source.file)),
      offer_(std::make_shared<Offer>()) {
  if (!is_tflite_) return;
  *offer_ = {std::move(tflite::parse(source.file).graphs[source.graph]), source.model.metadata};
  for (int position = 0; position < std::ssize(offer_->graph.operators); ++position) {
    for (const TensorId id : offer_->graph.operators[position].outputs) writers_[id] = position;
  }
}

/// Nothing for a node of an inlined graph, one with state, or one that the reader rewrote.
std::optional<int> Offering::position_of(const SourceNode& node) const {
  const bool is_own = !std::less()(&node, source_.nodes.data()) && !std::less()(&source_.nodes.back(), &node);
  if (!is_own || node.outputs.empty() || std::ranges::count(node.outputs, kNoTensor) > 0) return std::nullopt;
  const auto found = writers_.find(node.outputs.front());
  if (found == writers_.end()) return std::nullopt;
  const tflite::TfliteOperator& op = offer_->graph.operators[found->second];
  const auto is_unchanged = [&](TensorId ours, TensorId theirs) {
    return ours == theirs || (ours == kNoTensor && !offer_->graph.tensors[theirs].is_variable);
  };
  if (!tflite::abi::can_be_delegated(op) || !std::ranges::equal(node.inputs, op.inputs, is_unchanged))
    return std::nullopt;
  return found->second;
}

/// False if the node has state, depends on values, or is computed once and for all.
bool Offering::lower_aside(const Lowering& lowering, const SourceNode& node, WholeNode& whole) {
  Graph graph;
  GraphBuilder builder(graph, folder_);
  std::vector<TensorId> inputs;
  for (const TensorId id : lowering.inputs()) {
    inputs.push_back(id == kNoTensor ? id
                     : lowering.is_constant(id)
                         ? builder.add_constant(lowering.type(id), lowering.graph().tensors[id].constant)
                         : builder.add_input(lowering.type(id)));
  }
  Lowering aside(graph, folder_, node, inputs);
  try {
    node.lower(aside);
  } catch (const Lowering::ValuesNeeded&) {
    return false;
  }
  graph.outputs = aside.outputs();
  if (aside.call() || !std::ranges::all_of(graph.nodes, is_plain)) return false;
  for (const TensorId id : graph.outputs) {
    if (id == kNoTensor || graph.is_constant(id)) return false;
    whole.output_types.push_back(graph.type(id));
  }
  whole.lowered = std::make_shared<const Graph>(std::move(graph));
  return true;
}

void Offering::show(TensorId id, const GraphTensor& tensor) {
  tflite::TfliteTensor& shown = offer_->graph.tensors[id];
  if (tensor.constant && shown.data.size() > 0 && !shown.sparsity && !shown.block_quantization) return;
  shown = {.name = shown.name,
           .type = tflite::tflite_type_of(tensor.type.element),
           .shape = tensor.type.shape,
           .quantization = tensor.type.quantization,
           .data = tensor.constant ? tensor.constant->bytes() : Bytes()};
}

bool Offering::claim(Lowering& lowering, const SourceNode& node) {
  const std::optional<int> position = is_tflite_ ? position_of(node) : std::nullopt;
  if (!position) return false;
  WholeNode whole;
  OfferedNode offered{.offer = offer_, .operators = {*position}, .outputs = node.outputs};
  if (node.lower) {
    if (!lower_aside(lowering, node, whole)) return false;
  } else {
    for (const TensorId id : node.outputs) {
      const tflite::TfliteTensor& declared = offer_->graph.tensors[id];
      const std::optional<ElementType> element = tflite::element_of(declared);
      if (!element) return false;
      whole.output_types.push_back(element->with_shape(declared.shape));
    }
  }
  if (node.op == "vsi-npu") offered.refusal = "the VX delegate runs this operator only in NXP's own build of TFLite";

  std::vector<TensorId> arguments;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const TensorId id = lowering.inputs()[i];
    if (id == kNoTensor) continue;
    show(node.inputs[i], lowering.graph().tensors[id]);
    if (lowering.is_constant(id)) continue;
    arguments.push_back(id);
    offered.inputs.push_back(node.inputs[i]);
  }
  if (arguments.empty()) return false;
  for (size_t i = 0; i < node.outputs.size(); ++i) show(node.outputs[i], {whole.output_types[i]});
  whole.notes = std::move(offered);
  lowering.set_outputs(lowering.add_many(std::move(whole), std::move(arguments)));
  return true;
}

/// Appends the builtins for one node to the offer, joined to those that are there.
void Offering::write(const Subgraph& part, OfferedNode& offered) {
  const tflite::NamedGraph named{
      .graph = part.graph, .inputs = {part.inputs.size(), {"input"}}, .outputs = {part.outputs.size(), {"output"}}};
  tflite::TfliteGraph piece = std::move(tflite::from_graphs({named}, folder_).graphs.front());
  std::vector<tflite::TfliteTensor>& tensors = offer_->graph.tensors;
  std::map<TensorId, TensorId> numbers = {{kNoTensor, kNoTensor}};
  for (size_t i = 0; i < part.inputs.size(); ++i) {
    if (const auto known = written_.find(part.inputs[i]); known != written_.end())
      numbers[piece.inputs[i]] = known->second;
  }
  for (TensorId id = 0; id < std::ssize(piece.tensors); ++id) {
    if (!numbers.emplace(id, static_cast<TensorId>(tensors.size())).second) continue;
    piece.tensors[id].name += fmt::format(":{}", tensors.size());  // Ethos-U's delegate finds tensors by name.
    tensors.push_back(std::move(piece.tensors[id]));
  }
  for (tflite::TfliteOperator& op : piece.operators) {
    for (auto* ids : {&op.inputs, &op.outputs, &op.intermediates}) {
      for (TensorId& id : *ids) id = numbers[id];
    }
    offered.operators.push_back(static_cast<int>(offer_->graph.operators.size()));
    offer_->graph.operators.push_back(std::move(op));
  }
  for (size_t i = 0; i < part.inputs.size(); ++i)
    offered.inputs.push_back(written_[part.inputs[i]] = numbers[piece.inputs[i]]);
  for (size_t i = 0; i < part.outputs.size(); ++i)
    offered.outputs.push_back(written_[part.outputs[i]] = numbers[piece.outputs[i]]);
}

void Offering::finish(Graph& graph, bool is_recurring) {
  if (!is_tflite_) offer_as_converted(graph);
  ask_(graph, is_recurring);
}

void Offering::offer_as_converted(Graph& graph) {
  optimize_for_export(graph, folder_);
  make_signed(graph, folder_);
  for (const NodeId id : all_nodes(graph)) {
    if (!is_plain(graph.nodes[id])) continue;
    const Subgraph part = extract(graph, {&id, 1});
    if (part.inputs.empty() || part.outputs.empty()) continue;
    WholeNode whole{.lowered = std::make_shared<const Graph>(part.graph)};
    OfferedNode offered{.offer = offer_};
    for (const TensorId output : part.outputs) whole.output_types.push_back(graph.type(output));
    try {
      write(part, offered);
    } catch (const Error& error) {
      offered.refusal = fmt::format("TFLite cannot express it: {}", error.what());
    }
    whole.notes = std::move(offered);
    Node& node = graph.nodes[id];
    node = {std::move(whole), part.inputs, part.outputs, node.origins, 0, node.multiply_adds};
  }
  for (const TensorId id : graph.outputs) {
    if (written_.contains(id)) offer_->graph.outputs.push_back(written_[id]);
  }
}

}  // namespace edgewise::npu
