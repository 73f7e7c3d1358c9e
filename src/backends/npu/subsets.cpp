#include "backends/npu/subsets.h"

#include <algorithm>
#include <set>
#include <utility>

namespace edgewise::npu {
namespace {

using Indices = std::set<int>;

Indices gather(const ShownGraph& graph, const std::vector<int>& nodes, abi::IntArray* abi::Node::*side) {
  Indices tensors;
  for (const int index : nodes) {
    const std::span<const int> ids = abi::values_of(graph.nodes[index].node.*side);
    tensors.insert(ids.begin(), ids.end());
  }
  tensors.erase(kNoTensor);
  return tensors;
}

/// Takes from `left` its first node, and then every node of the same kind whose inputs are ready.
Subset take_subset(const ShownGraph& graph, std::vector<int>& left, const Indices& claimed) {
  Subset subset{.claimed = claimed.contains(left.front())};
  Indices awaited;
  for (const int index : std::exchange(left, {})) {
    const abi::Node& node = graph.nodes[index].node;
    const bool is_ready =
        std::ranges::none_of(node.inputs->values(), [&](int id) { return id != kNoTensor && awaited.contains(id); });
    if (is_ready && claimed.contains(index) == subset.claimed) {
      subset.nodes.push_back(index);
    } else {
      left.push_back(index);
      awaited.insert(node.outputs->values().begin(), node.outputs->values().end());
    }
  }
  return subset;
}

}  // namespace

std::vector<Subset> find_subsets(const ShownGraph& graph, const std::vector<int>& plan, std::span<const int> claimed,
                                 const std::vector<int>& results) {
  const Indices claimed_nodes(claimed.begin(), claimed.end());
  std::vector<Subset> subsets;
  for (std::vector<int> left = plan; !left.empty();) {
    Subset& subset = subsets.emplace_back(take_subset(graph, left, claimed_nodes));
    const Indices read = gather(graph, subset.nodes, &abi::Node::inputs);
    const Indices written = gather(graph, subset.nodes, &abi::Node::outputs);
    Indices wanted = gather(graph, left, &abi::Node::inputs);
    wanted.insert(results.begin(), results.end());
    std::ranges::set_difference(read, written, std::back_inserter(subset.inputs));
    std::ranges::copy_if(written, std::back_inserter(subset.outputs),
                         [&](int id) { return wanted.contains(id) || !read.contains(id); });
  }
  return subsets;
}

}  // namespace edgewise::npu
