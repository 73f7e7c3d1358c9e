// Valid, to the bit, for operators that neither keep state nor draw random numbers.
#include <unordered_map>

#include "passes/rules.h"

namespace edgewise {
namespace {

/// Of the readers of one tensor. Keeps the search linear.
constexpr size_t kMaxCandidates = 16;

/// Lowerings and converters repeat small operators, but not layers.
bool is_shareable(const Op& op) { return op.family() != OpFamily::Other && op.family() != OpFamily::Layer; }

/// Each node of a file may bring its own copy of a scalar.
bool same_operand(const Graph& graph, TensorId a, TensorId b) {
  if (a == b) return true;
  return graph.is_constant(a) && graph.is_constant(b) && graph.type(a) == graph.type(b) && graph.type(a).size() == 1 &&
         std::ranges::equal(graph.tensors[a].constant->bytes().span(), graph.tensors[b].constant->bytes().span());
}

}  // namespace

void share_common_nodes(Graph& graph, ConstantFolder& folder) {
  std::unordered_map<TensorId, std::vector<TensorId>> results;  // By their node's first input.
  Rewriter::apply(graph, folder, [&](Rewriter& rewriter, const Node& node) {
    if (!is_shareable(node.op)) return kNoTensor;
    std::vector<TensorId>& candidates = results[node.input(0)];
    for (const TensorId candidate : candidates) {
      const Node& earlier = *rewriter.producer(candidate);
      const auto is_same = [&](TensorId a, TensorId b) { return same_operand(graph, a, b); };
      if (earlier.op == node.op && std::ranges::equal(earlier.inputs, node.inputs, is_same) &&
          rewriter.same_type(candidate, node.output())) {
        return candidate;
      }
    }
    if (candidates.size() < kMaxCandidates) candidates.push_back(node.output());
    return kNoTensor;
  });
}

}  // namespace edgewise
