#include "diagnose/census.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/checked.h"

namespace edgewise {
namespace {

std::vector<const SourceNode*> needed_nodes(const SourceGraph& graph, const std::vector<TensorId>& outputs) {
  std::set<TensorId> needed(outputs.begin(), outputs.end());
  const auto is_needed = [&](TensorId id) { return id != kNoTensor && needed.contains(id); };
  std::vector<const SourceNode*> nodes;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!node->has_side_effects && std::ranges::none_of(node->outputs, is_needed)) continue;
    needed.insert(node->inputs.begin(), node->inputs.end());
    nodes.push_back(&*node);
  }
  std::ranges::reverse(nodes);
  return nodes;
}

class Counter {
 public:
  explicit Counter(const SourceModel& model) : model_(model) {}

  Census count(size_t first, const std::vector<TensorId>& outputs) {
    census_.nodes = needed_nodes(model_.graphs[first], outputs);
    reached_ = {first};
    for (const SourceNode* node : census_.nodes) count_node(model_.graphs[first], *node);
    while (!waiting_.empty()) {
      const SourceGraph& graph = model_.graphs[waiting_.back()];
      waiting_.pop_back();
      for (const SourceNode& node : graph.nodes) count_node(graph, node);
    }
    for (const auto& entry : operators_) census_.operators.push_back(entry.second);
    std::ranges::stable_sort(census_.operators, std::greater(), &Census::Operator::count);
    return std::move(census_);
  }

 private:
  void count_node(const SourceGraph& graph, const SourceNode& node) {
    Census::Operator& row = operators_[node.op];
    row = {node.op, row.count + 1, row.known && node.lower != nullptr};
    for (const TensorId id : node.inputs) {
      if (id != kNoTensor) count_tensor(graph.tensors[id]);
    }
    for (const size_t nested : node.subgraphs) {
      if (reached_.insert(nested).second) waiting_.push_back(nested);
    }
  }

  void count_tensor(const SourceTensor& tensor) {
    if (!tensor.constant || !constants_.insert(tensor.constant.get()).second) return;
    census_.parameters = checked_add(census_.parameters, tensor.info.type.size());
    census_.parameter_bytes = checked_add(census_.parameter_bytes, static_cast<int64_t>(tensor.info.type.byte_size()));
  }

  const SourceModel& model_;
  Census census_;
  std::map<std::string, Census::Operator> operators_;
  std::set<const Constant*> constants_;
  std::set<size_t> reached_;
  std::vector<size_t> waiting_;
};

}  // namespace

Census take_census(const SourceModel& model, size_t graph, const std::vector<TensorId>& outputs) {
  return Counter(model).count(graph, outputs);
}

}  // namespace edgewise
