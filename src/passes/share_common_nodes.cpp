// Valid, to the bit, for operators that neither keep state nor draw random numbers.
#include <unordered_map>

#include "ops/compose.h"
#include "ops/convert.h"
#include "ops/movement.h"
#include "passes/rules.h"

namespace edgewise {
namespace {

/// Of the readers of one tensor. Keeps the search linear.
constexpr size_t kMaxCandidates = 16;

/// The operators that lowerings and converters repeat. Each gives the same result every time.
bool is_shareable(const Op& op) {
  return op.as<Transpose>() || op.as<Reshape>() || op.as<Slice>() || op.as<Cast>() || op.as<Quantize>() ||
         op.as<Dequantize>() || op.as<Unary>() || op.as<Binary>() || op.as<Reduce>();
}

}  // namespace

void share_common_nodes(Graph& graph, ConstantFolder& folder) {
  std::unordered_map<TensorId, std::vector<TensorId>> results;  // By their node's first input.
  Rewriter::apply(graph, folder, [&](Rewriter& rewriter, const Node& node) {
    if (!is_shareable(node.op)) return kNoTensor;
    std::vector<TensorId>& candidates = results[node.input(0)];
    for (const TensorId candidate : candidates) {
      const Node& earlier = *rewriter.producer(candidate);
      if (earlier.op == node.op && earlier.inputs == node.inputs &&
          graph.type(candidate) == graph.type(node.output())) {
        return candidate;
      }
    }
    if (candidates.size() < kMaxCandidates) candidates.push_back(node.output());
    return kNoTensor;
  });
}

}  // namespace edgewise
