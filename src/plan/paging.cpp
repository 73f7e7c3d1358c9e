#include "plan/paging.h"

#include "ops/attention.h"
#include "ops/cache_append.h"

namespace edgewise {
namespace {

struct Use {
  Node* node;  ///< Null for an output of the graph.
  size_t input;
};

std::vector<std::vector<Use>> find_uses(Graph& graph) {
  std::vector<std::vector<Use>> uses(graph.tensors.size());
  for (Node& node : graph.nodes) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] != kNoTensor) uses[node.inputs[i]].push_back({&node, i});
    }
  }
  for (const TensorId id : graph.outputs) uses[id].push_back({nullptr, 0});
  return uses;
}

bool reads_as_cache(const Use& use) {
  return use.node != nullptr && use.node->op.as<Attention>() != nullptr &&
         (use.input == Attention::kKeys || use.input == Attention::kValues);
}

Op in_place(const Op& op, const CacheAppend& append, size_t cache) {
  if (op.variation() == nullptr) return AppendInPlace{append, cache};
  return op.changed(
      [cache](const Op& fixed) {
        return AppendInPlace{*fixed.as<CacheAppend>(), cache};
      },
      op.variation()->output);
}

}  // namespace

std::vector<bool> page_carried_caches(Graph& graph, size_t carried) {
  std::vector<bool> paged(carried);
  if (carried == 0) return paged;
  const std::vector<std::vector<Use>> uses = find_uses(graph);
  for (size_t cache = 0; cache < carried; ++cache) {
    const std::vector<Use>& of_past = uses[graph.inputs[graph.inputs.size() - carried + cache]];
    const TensorId present = graph.outputs[graph.outputs.size() - carried + cache];
    if (of_past.size() != 1 || of_past[0].node == nullptr || of_past[0].input != 0) continue;
    Node& writer = *of_past[0].node;
    const std::optional<CacheAppend> append = as_cache_append(graph, writer);
    // The last use is as the graph's output.
    const std::span readers = std::span(uses[present]).first(uses[present].size() - 1);
    if (!append || writer.output() != present || !std::ranges::all_of(readers, reads_as_cache)) continue;

    writer.op = in_place(writer.op, *append, cache);
    for (const Use& use : readers) {
      Attention attention = *use.node->op.as<Attention>();
      attention.caches[use.input - Attention::kKeys] = cache;
      use.node->op = attention;
    }
    paged[cache] = true;
  }
  return paged;
}

void unpage_caches(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (const auto* append = node.op.as<AppendInPlace>()) {
      node.op = CacheAppend(append->append);
    } else if (const auto* paged = node.op.as<Attention>()) {
      Attention attention = *paged;
      attention.caches = {};
      node.op = attention;
    }
  }
}

}  // namespace edgewise
