#include "diagnose/explanation.h"

#include <algorithm>
#include <map>
#include <set>

#include "graph/source.h"
#include "graph/subgraph.h"
#include "runtime/stage.h"

namespace edgewise {
namespace {

template <typename T>
void add_once(std::vector<T>& list, const T& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

class Explainer {
 public:
  explicit Explainer(int64_t runs) : runs_(static_cast<double>(runs)) {}

  void add(const Stage& stage) {
    const Graph& graph = stage.graph();
    std::vector<size_t> partition_of;
    writers_.clear();
    for (const NodeId id : all_nodes(graph)) {
      const Backend* backend = stage.placement().backend_of(id);
      if (id == 0 || backend != stage.placement().backend_of(id - 1)) {
        result_.partitions.push_back({std::string(backend->name())});
      }
      partition_of.push_back(result_.partitions.size() - 1);
      add_node(graph.nodes[id], stage.placement().refusals(id));
    }
    for (size_t i = 0; i < stage.steps().size(); ++i) {
      add_cost(stage.report(i), result_.partitions[partition_of[stage.steps()[i].nodes.front()]]);
    }
  }

  Explanation finish() && {
    std::map<std::pair<std::string, std::string>, int> counts;
    for (const Explanation::ModelNode& node : result_.nodes) {
      for (const std::string& reason : node.refusals) ++counts[{node.op, reason}];
    }
    for (const auto& [key, count] : counts) result_.refusals.push_back({key.first, key.second, count});
    std::ranges::stable_sort(result_.refusals, std::greater(), &Explanation::Refusal::count);
    return std::move(result_);
  }

 private:
  /// The model's nodes that one of ours stands for are taken to feed one another in order.
  void add_node(const Node& node, const std::vector<std::string>& refusals) {
    Explanation::Partition& partition = result_.partitions.back();
    partition.multiply_adds += node.multiply_adds;
    std::vector<size_t> sources;
    for (const TensorId input : node.inputs)
      sources.insert(sources.end(), writers_[input].begin(), writers_[input].end());
    for (const SourceNode* origin : node.origins) {
      const auto [entry, is_new] = rows_.emplace(std::pair(origin, partition.backend), result_.nodes.size());
      if (is_new)
        result_.nodes.push_back({origin->name, origin->op, partition.backend, {}, result_.partitions.size() - 1});
      const size_t row = entry->second;
      if (members_.emplace(result_.partitions.size(), row).second) partition.nodes.push_back(row);
      for (const std::string& reason : refusals) add_once(result_.nodes[row].refusals, reason);
      for (const size_t source : sources) {
        if (source != row && edges_.emplace(source, row).second) result_.nodes[row].inputs.push_back(source);
      }
      sources = {row};
    }
    for (const TensorId output : node.outputs) {
      if (output != kNoTensor) writers_[output] = sources;
    }
  }

  void add_cost(const StepReport& step, Explanation::Partition& partition) const {
    const bool is_transfer = step.op == kTransferOp;
    (is_transfer ? partition.transfer_milliseconds : partition.milliseconds) += 1e3 * step.seconds / runs_;
    for (const TensorType& type : step.outputs) {
      if (is_transfer) partition.transfer_bytes += static_cast<int64_t>(type.byte_size());
    }
  }

  double runs_;
  Explanation result_;
  std::map<std::pair<const SourceNode*, std::string>, size_t> rows_;
  std::set<std::pair<size_t, size_t>> members_;  ///< Of a partition and a row.
  std::set<std::pair<size_t, size_t>> edges_;
  std::map<TensorId, std::vector<size_t>> writers_;
};

/// For inside a quoted label, where Graphviz reads backslashes and HTML entities.
std::string dot_text(std::string_view text) {
  std::string result;
  for (const char letter : printable(text)) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter == '&' ? "&amp;" : std::string(1, letter);
  }
  return result;
}

}  // namespace

Explanation explain(const PlanReport& report, int64_t runs) {
  Explainer explainer(runs);
  for (const Stage* stage : report.stages) explainer.add(*stage);
  return std::move(explainer).finish();
}

std::string to_dot(const Explanation& explanation) {
  constexpr size_t kLongestName = 48;
  std::string text = "digraph model {\n  node [shape=box, style=filled, fillcolor=white, fontsize=10];\n";
  for (size_t index = 0; index < explanation.partitions.size(); ++index) {
    const Explanation::Partition& partition = explanation.partitions[index];
    const std::string& backend = partition.backend;
    const std::string_view colour = backend == "CpuAcc" ? "#dbe9f6" : backend == "CpuRef" ? "#fbe3d0" : "#dcf0d8";
    text += fmt::format("  subgraph cluster_{} {{\n    style=filled; color=\"{}\"; label=\"{}: {}, {:.3f} ms\";\n",
                        index, colour, index + 1, backend, partition.milliseconds + partition.transfer_milliseconds);
    for (const size_t id : partition.nodes) {
      const Explanation::ModelNode& node = explanation.nodes[id];
      if (node.partition != index) continue;
      const size_t cut = node.name.size() - std::min(node.name.size(), kLongestName);
      std::string label = dot_text(node.op) + (cut > 0 ? "\\n..." : "\\n") + dot_text(node.name.substr(cut));
      for (const std::string& reason : node.refusals) label += "\\n" + dot_text(reason);
      text += fmt::format("    n{} [label=\"{}\"];\n", id, label);
    }
    text += "  }\n";
  }
  for (size_t id = 0; id < explanation.nodes.size(); ++id) {
    for (const size_t source : explanation.nodes[id].inputs) text += fmt::format("  n{} -> n{};\n", source, id);
  }
  return text + "}\n";
}

}  // namespace edgewise
