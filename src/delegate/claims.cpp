#include "delegate/claims.h"

#include <map>
#include <set>

#include "backends/weight_cache.h"
#include "base/thread_pool.h"
#include "formats/tflite/abi/builtin_data.h"
#include "formats/tflite/operators.h"
#include "graph/constant_folder.h"
#include "graph/lowering.h"
#include "runtime/settings.h"

namespace edgewise::delegate {
namespace {

using Refusal = std::optional<std::string>;

/// CpuRef takes some tens of microseconds over this many multiply-adds or results. Up to there it is cheaper than
/// cutting the graph in two; beyond, the host's kernel is likely to be quicker.
constexpr int64_t kMostReferenceWork = 1 << 14;

SourceModel source_of(tflite::TfliteGraph graph) {
  graph.outputs.clear();
  tflite::TfliteModel model;
  model.graphs.push_back(std::move(graph));
  return tflite::to_source(std::move(model));
}

/// Lowers the nodes one by one, handing each one's results to the next.
class Audition {
 public:
  Audition(const SourceGraph& source, const SessionOptions& options, bool at_any_speed)
      : source_(source), settings_(options), at_any_speed_(at_any_speed) {}

  Refusal try_out(const SourceNode& node) {
    if (!node.lower) return "Edgewise does not have the operator";
    Graph graph;
    try {
      GraphBuilder builder(graph, folder_);
      std::vector<TensorId> inputs;
      for (const TensorId id : node.inputs) inputs.push_back(id == kNoTensor ? id : add_operand(builder, id));
      Lowering lowering(graph, folder_, node, inputs);
      node.lower(lowering);
      const bool is_dynamic = !graph.nodes.empty() && graph.nodes.back().dynamic;
      for (size_t i = 0; i < node.outputs.size() && !is_dynamic; ++i) {
        if (const TensorId id = lowering.outputs()[i]; id != kNoTensor) results_[node.outputs[i]] = graph.tensors[id];
      }
    } catch (const Lowering::ValuesNeeded&) {
      return std::nullopt;
    } catch (const Error& error) {
      return error.what();
    }
    return slowness(graph);
  }

 private:
  TensorId add_operand(GraphBuilder& builder, TensorId id) const {
    const SourceTensor& declared = source_.tensors[id];
    const auto found = results_.find(id);
    const GraphTensor tensor =
        found != results_.end() ? found->second : GraphTensor{declared.info.type, declared.constant};
    return tensor.constant ? builder.add_constant(tensor.type, tensor.constant) : builder.add_input(tensor.type);
  }

  /// Whoever asks for CpuRef's bits, or for CpuRef first, wants them at any speed.
  Refusal slowness(const Graph& graph) {
    if (at_any_speed_ || settings_.exact || settings_.backends.front()->name() == "CpuRef") return std::nullopt;
    const Placement placement({graph, weights_, threads_, false, settings_.fp16}, settings_.backends);
    for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
      const Node& node = graph.nodes[id];
      if (placement.backend_of(id)->name() != "CpuRef" || node.dynamic || node.outputs.empty()) continue;
      if (std::max(node.multiply_adds, graph.type(node.output()).size()) > kMostReferenceWork) {
        return "it would run on CpuRef; " + placement.refusals(id).back();
      }
    }
    return std::nullopt;
  }

  const SourceGraph& source_;
  Settings settings_;
  bool at_any_speed_;
  ConstantFolder folder_;
  WeightCache weights_;
  ThreadPool threads_{1};
  std::map<TensorId, GraphTensor> results_;
};

/// Newer hosts have a field that changes how such a layer quantises its input. It lies past the end of older hosts'
/// options, so a delegate cannot read it.
bool may_have_quant_spec(const tflite::TfliteGraph& graph, const tflite::TfliteOperator& op) {
  const auto has_type = [&](size_t input, tflite::TfliteType type) {
    return input < op.inputs.size() && op.inputs[input] != kNoTensor && graph.tensors[op.inputs[input]].type == type;
  };
  return tflite::name_of(op) == "FULLY_CONNECTED" && has_type(0, tflite::TfliteType::Float32) &&
         has_type(1, tflite::TfliteType::Int2);
}

/// A partition does not give out the weights that it decodes, so the host decodes those that it needs.
void leave_weights_to_their_readers(const HostGraph& host, std::vector<Refusal>& refusals) {
  const tflite::TfliteGraph& graph = host.graph();
  std::set<TensorId> needed(graph.outputs.begin(), graph.outputs.end());
  for (size_t i = refusals.size(); i-- > 0;) {
    const tflite::TfliteOperator& op = graph.operators[i];
    if (!refusals[i] && host.is_static(i) && needed.contains(op.outputs[0])) refusals[i] = "the host reads its result";
    if (refusals[i]) needed.insert(op.inputs.begin(), op.inputs.end());
  }
}

}  // namespace

std::vector<Refusal> find_refusals(const HostGraph& host, const SessionOptions& options, bool at_any_speed) {
  const std::vector<tflite::TfliteOperator>& operators = host.graph().operators;
  const SourceModel source = source_of(host.graph());
  std::map<std::vector<TensorId>, const SourceNode*> by_outputs;
  for (const SourceNode& node : source.graphs[0].nodes) by_outputs[node.outputs] = &node;

  Audition audition(source.graphs[0], options, at_any_speed);
  std::vector<Refusal> refusals;
  std::set<TensorId> undecoded;
  for (size_t i = 0; i < operators.size(); ++i) {
    const tflite::TfliteOperator& op = operators[i];
    if (op.code == abi::kDelegateCode) {
      refusals.emplace_back("another delegate has it");
    } else if (!abi::can_be_delegated(op) || op.outputs.empty()) {
      refusals.emplace_back("the operator is one that only the host can run");
    } else if (operators.size() == 1 && tflite::name_of(op).starts_with("STABLEHLO_")) {
      refusals.emplace_back("it may be the body of a scatter or a window, which the host reads and does not run");
    } else if (may_have_quant_spec(host.graph(), op)) {
      refusals.emplace_back("it has 2-bit weights, and the host does not show whether it has a quant_spec");
    } else if (std::ranges::any_of(op.inputs, [&](TensorId id) { return undecoded.contains(id); })) {
      refusals.emplace_back("only the host can decode its weights");
    } else {
      refusals.push_back(audition.try_out(*by_outputs.at(op.outputs)));
    }
    if (refusals.back() && host.is_static(i)) undecoded.insert(op.outputs[0]);
  }
  leave_weights_to_their_readers(host, refusals);
  return refusals;
}

}  // namespace edgewise::delegate
