#include "formats/onnx/sequences.h"

#include <deque>
#include <set>

#include "formats/onnx/lower/lowerings.h"
#include "formats/onnx/writers.h"

namespace edgewise::onnx {
namespace {

/// An operator whose first input is a sequence.
struct SequenceReader {
  std::string_view op;
  Lower* lower;
  size_t other_inputs;
  bool gives_sequence;
};

constexpr SequenceReader kSequenceReaders[] = {
    {"ConcatFromSequence", lower_concat_from_sequence, 0, false},
    {"SequenceAt", lower_sequence_at, 1, false},
    {"SequenceErase", lower_sequence_erase, 1, true},
    {"SequenceInsert", lower_sequence_insert, 2, true},
    {"SequenceLength", lower_sequence_length, 0, false},
};

/// The names of the two tensors of a packed sequence.
Names packed_names(const std::string& sequence) {
  const EncodedValue value{sequence};
  return sequence.empty() ? Names(2) : Names{value.values_name(), value.shapes_name()};
}

void append(Names& names, const Names& more) { names.insert(names.end(), more.begin(), more.end()); }

/// Puts a packed sequence's two tensors in the place of the sequence.
void pack_at(Names& names, size_t index) {
  const Names packed = packed_names(names[index]);
  names[index] = packed[1];
  names.insert(names.begin() + index, packed[0]);
}

void pack_at(std::vector<ValueInfo>& values, size_t index) {
  const Names packed = packed_names(values[index].info.name);
  values[index] = {};
  values[index].info.name = packed[1];
  values.emplace(values.begin() + index)->info.name = packed[0];
}

/// The same for an input or output of the model, whose tensors need types.
EncodedValue pack_port(std::vector<ValueInfo>& ports, size_t index) {
  const ValueInfo sequence = ports[index];
  pack_at(ports, index);
  for (const int64_t code : {sequence.item_code != 0 ? sequence.item_code : kFloatCode, kInt64Code}) {
    ValueInfo& port = ports[index++];
    port = {{port.info.name, {find_data_type(code).value_or(DataType::Float32), {-1}}}, code};
  }
  return {sequence.info.name, EncodedValue::Kind::Sequence};
}

/// Whether a node gives a sequence without reading one.
bool makes_sequence(const NodeProto& node) {
  return node.op == "SequenceEmpty" || node.op == "SequenceConstruct" || node.op == "SplitToSequence";
}

bool is_append(const NodeProto& node) {
  return node.op == "SequenceInsert" && node.attributes.empty() && node.inputs.size() <= 3 &&
         name_at(node.inputs, 2).empty();
}

/// Gives a node the operands of the SplitToSequence that made its sequence.
void read_split(NodeProto& node, const NodeProto& split) {
  append(node.inputs, split.inputs);
  node.attributes.push_back({.name = std::string(kSplitSequence)});
  for (Attribute attribute : split.attributes) {
    // Any other is unknown to both, and is refused under its own name.
    if (is_one_of<std::string_view>(attribute.name, {"axis", "keepdims", "new_axis"}))
      attribute.name.insert(0, "split_");
    node.attributes.push_back(std::move(attribute));
  }
}

GraphProto* nested_graph(const NodeProto& node, std::string_view name) {
  const Attribute* attribute = node.find(name);
  return attribute != nullptr ? attribute->graph.get() : nullptr;
}

/// If all that a loop's body does with one of its states is to append a tensor, returns that step.
NodeProto* only_append(GraphProto& body, size_t state) {
  const std::string& before = body.inputs[2 + state].info.name;
  const std::string& after = body.outputs[1 + state].info.name;
  const auto is_state = [&](const std::string& name) { return name == before || name == after; };
  const auto is_involved = [&](const NodeProto& node) { return std::ranges::any_of(names_read(node), is_state); };
  const auto is_returned = [&](const ValueInfo& output) { return is_state(output.info.name); };
  if (std::ranges::count_if(body.nodes, is_involved) != 1 || std::ranges::count_if(body.outputs, is_returned) != 1) {
    return nullptr;
  }
  NodeProto& step = *std::ranges::find_if(body.nodes, is_involved);
  const bool found = is_append(step) && step.inputs.size() > 1 && step.inputs[0] == before &&
                     !is_state(step.inputs[1]) && step.outputs == Names{after};
  return found ? &step : nullptr;
}

/// The rewriting of one graph.
class SequenceReplacer {
 public:
  SequenceReplacer(GraphProto& graph, const SequenceReplacer* outer)
      : graph_(graph), outer_(outer), writers_(graph, outer != nullptr ? &outer->writers_ : nullptr) {}

  void run() {
    for (NodeProto& node : graph_.nodes) visit(std::move(node));
    graph_.nodes.assign(std::make_move_iterator(nodes_.begin()), std::make_move_iterator(nodes_.end()));
  }

  bool is_sequence(const std::string& name) const {
    return writers_.is_local(name) || outer_ == nullptr ? sequences_.contains(name) : outer_->is_sequence(name);
  }

  /// For a sequence that exists only in its packed form.
  void add_refusal(const NodeProto& origin, const std::string& sequence) {
    if (sequence.empty()) return;
    sequences_.insert(sequence);
    add({{}, origin.name, origin.op, "", {}, {sequence}, refuse_sequence});
  }

 private:
  void add(NodeProto node) { writers_.add(nodes_.emplace_back(std::move(node))); }

  /// Adds a node that gives a sequence, and beside it the node that gives the same in packed form.
  void add_both(NodeProto original, NodeProto packing) {
    pack_at(packing.outputs, 0);
    original.outputs.resize(1);
    sequences_.insert(original.outputs.front());
    add(std::move(packing));
    add(std::move(original));
  }

  void visit(NodeProto node) {
    if (node.op == "Loop") return visit_loop(std::move(node));
    if (node.op == "If") return visit_branches(std::move(node));
    for (const Attribute& attribute : node.attributes) {
      if (attribute.graph) SequenceReplacer(*attribute.graph, this).run();
    }
    if (name_at(node.outputs, 0).empty()) return add(std::move(node));

    if (makes_sequence(node)) {
      NodeProto packing = node;
      packing.lower = lower_new_sequence;
      if (node.op == "SplitToSequence") {
        packing.inputs.clear();
        packing.attributes.clear();
        read_split(packing, node);
      }
      return add_both(std::move(node), std::move(packing));
    }
    if (!is_sequence(name_at(node.inputs, 0))) return add(std::move(node));
    if (node.op == "Identity") return visit_identity(std::move(node));

    const auto* reader = std::ranges::find(kSequenceReaders, node.op, &SequenceReader::op);
    if (reader == std::end(kSequenceReaders) || node.inputs.size() > 1 + reader->other_inputs) {
      return add(std::move(node));
    }
    NodeProto rewritten = reading_tensors(node, *reader);
    if (!reader->gives_sequence) return add(std::move(rewritten));
    add_both(std::move(node), std::move(rewritten));
  }

  /// The tensors of a sequence that is built by listing and appending them.
  std::optional<Names> listed_items(const NodeProto* writer) const {
    constexpr size_t kLongest = 4096;  // Bounds the work.
    Names appended;
    while (writer != nullptr && is_append(*writer) && appended.size() < kLongest) {
      appended.push_back(name_at(writer->inputs, 1));
      writer = writers_.find(name_at(writer->inputs, 0));
    }
    const bool is_list = writer != nullptr && (writer->op == "SequenceConstruct" || writer->op == "SequenceEmpty");
    if (!is_list || !writer->has_only({"dtype"})) return std::nullopt;
    Names items = writer->inputs;
    items.insert(items.end(), appended.rbegin(), appended.rend());
    return items;
  }

  /// The node with the inputs that its lowering expects.
  NodeProto reading_tensors(NodeProto node, const SequenceReader& reader) const {
    const std::string sequence = node.inputs.front();
    node.inputs.erase(node.inputs.begin());
    node.inputs.resize(reader.other_inputs);
    node.lower = reader.lower;
    const NodeProto* writer = writers_.find(sequence);
    // A chain of insertions stays packed: each would otherwise list all the items before it.
    const std::optional<Names> items = reader.gives_sequence ? std::nullopt : listed_items(writer);
    if (items) {
      append(node.inputs, *items);
    } else if (writer != nullptr && writer->op == "SplitToSequence") {
      read_split(node, *writer);
    } else {
      append(node.inputs, packed_names(sequence));
      node.attributes.push_back({.name = std::string(kPackedSequence)});
    }
    return node;
  }

  void visit_identity(NodeProto node) {
    for (size_t i = 0; i < 2; ++i) {
      NodeProto copy = node;
      copy.inputs.front() = packed_names(node.inputs.front())[i];
      copy.outputs.front() = packed_names(node.outputs.front())[i];
      add(std::move(copy));
    }
    sequences_.insert(node.outputs.front());
    add(std::move(node));
  }

  void visit_branches(NodeProto node) {
    GraphProto* taken = nested_graph(node, "then_branch");
    GraphProto* other = nested_graph(node, "else_branch");
    if (taken == nullptr || other == nullptr) return add(std::move(node));
    SequenceReplacer in_taken(*taken, this);
    SequenceReplacer in_other(*other, this);
    in_taken.run();
    in_other.run();
    for (size_t i = std::min({node.outputs.size(), taken->outputs.size(), other->outputs.size()}); i-- > 0;) {
      if (!in_taken.is_sequence(taken->outputs[i].info.name) || !in_other.is_sequence(other->outputs[i].info.name)) {
        continue;
      }
      add_refusal(node, node.outputs[i]);
      pack_at(node.outputs, i);
      pack_at(taken->outputs, i);
      pack_at(other->outputs, i);
    }
    add(std::move(node));
  }

  void visit_loop(NodeProto loop) {
    GraphProto* body = nested_graph(loop, "body");
    if (body == nullptr) return add(std::move(loop));
    const bool is_whole = loop.inputs.size() >= 2 && body->inputs.size() == loop.inputs.size() &&
                          body->outputs.size() + 1 >= loop.inputs.size() && loop.outputs.size() < body->outputs.size();
    if (is_whole) {
      loop.outputs.resize(body->outputs.size() - 1);
      join_appended_items(loop, *body);
    }

    SequenceReplacer in_body(*body, this);
    for (size_t state = is_whole ? loop.inputs.size() - 2 : 0; state-- > 0;) {
      if (!is_sequence(loop.inputs[2 + state])) continue;
      add_refusal(loop, loop.outputs[state]);
      in_body.add_refusal(loop, body->inputs[2 + state].info.name);
      pack_at(loop.inputs, 2 + state);
      pack_at(loop.outputs, state);
      pack_at(body->inputs, 2 + state);
      pack_at(body->outputs, 1 + state);
    }
    in_body.run();
    add(std::move(loop));
  }

  /// A sequence that a loop only fills from empty need not be its state, which would grow and be copied at each step.
  /// The body gives a sequence of one item, and the loop joins those.
  void join_appended_items(NodeProto& loop, GraphProto& body) {
    int64_t joined = 0;
    for (size_t state = loop.inputs.size() - 2; state-- > 0;) {
      const NodeProto* start = writers_.find(loop.inputs[2 + state]);
      NodeProto* step = start != nullptr && start->op == "SequenceEmpty" ? only_append(body, state) : nullptr;
      if (step == nullptr) continue;
      step->op = "SequenceConstruct";
      step->inputs = {step->inputs[1]};
      const std::string sequence = loop.outputs[state];
      add_refusal(loop, sequence);
      loop.inputs.erase(loop.inputs.begin() + 2 + state);
      loop.outputs.erase(loop.outputs.begin() + state);
      body.inputs.erase(body.inputs.begin() + 2 + state);
      body.outputs.erase(body.outputs.begin() + 1 + state);
      append(loop.outputs, packed_names(sequence));
      for (const std::string& name : packed_names(step->outputs.front())) body.outputs.emplace_back().info.name = name;
      joined += 2;
    }
    if (joined > 0) loop.attributes.push_back({.name = std::string(kJoinedOutputs), .integers = {joined}});
  }

  GraphProto& graph_;
  const SequenceReplacer* outer_;
  Writers writers_;
  std::set<std::string> sequences_;
  std::deque<NodeProto> nodes_;  ///< Keeps its elements in place, for `writers_`.
};

bool has_sequences(const GraphProto& graph) {
  const auto nests_them = [](const Attribute& attribute) { return attribute.graph && has_sequences(*attribute.graph); };
  return std::ranges::any_of(graph.nodes, [&](const NodeProto& node) {
    return makes_sequence(node) || std::ranges::any_of(node.attributes, nests_them);
  });
}

/// A nested graph captures whatever its nodes name, read or not, so the forms of a sequence that nothing reads must go.
void remove_unread_nodes(GraphProto& graph) {
  std::set<std::string> read;
  for (const ValueInfo& output : graph.outputs) read.insert(output.info.name);
  std::vector<NodeProto> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, [&](const std::string& name) { return read.contains(name); })) continue;
    for (const Attribute& attribute : node->attributes) {
      if (attribute.graph) remove_unread_nodes(*attribute.graph);
    }
    for (std::string& name : names_read(*node)) read.insert(std::move(name));
    kept.push_back(std::move(*node));
  }
  graph.nodes.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
  sort_nodes(graph);
}

}  // namespace

std::vector<EncodedValue> replace_sequences(GraphProto& graph, bool is_main) {
  std::vector<EncodedValue> ports;
  for (size_t i = graph.inputs.size(); is_main && i-- > 0;) {
    if (graph.inputs[i].item_code != 0) ports.push_back(pack_port(graph.inputs, i));
  }
  if (ports.empty() && !has_sequences(graph)) return {};

  SequenceReplacer replacer(graph, nullptr);
  for (const EncodedValue& input : ports) replacer.add_refusal({{}, input.name, "input"}, input.name);
  replacer.run();
  for (size_t i = graph.outputs.size(); is_main && i-- > 0;) {
    if (replacer.is_sequence(graph.outputs[i].info.name)) ports.push_back(pack_port(graph.outputs, i));
  }
  remove_unread_nodes(graph);
  return ports;
}

}  // namespace edgewise::onnx
