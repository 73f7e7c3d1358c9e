#include "ops/movement.h"
#include "passes/matching.h"
#include "passes/rules.h"

namespace edgewise {

TensorId hoist_above_reshape(Rewriter& rewriter, const Node& node) {
  const std::optional<ConstantOperation> operation = constant_operation(rewriter, &node);
  if (!operation && !node.op.as<Unary>()) return kNoTensor;
  const TensorId x = operation ? operation->x : node.input(0);
  const auto view = rewriter.match_sole<Reshape>(x);
  if (!view || ElementType(rewriter.type(view->input(0))) != rewriter.type(x)) return kNoTensor;
  const TensorId source = view->input(0);
  if (rewriter.rank(source) == 0) return kNoTensor;

  std::vector<TensorId> inputs{source};
  if (operation) {
    const int64_t channels = rewriter.size(operation->constant);
    if (!is_per_channel(rewriter, operation->constant) ||
        (channels > 1 && channels != rewriter.dimension(source, -1))) {
      return kNoTensor;
    }
    inputs.insert(operation->constant_first ? inputs.begin() : inputs.end(),
                  reshape(rewriter, operation->constant, {channels}));
  }
  return reshape(rewriter, rebuild(rewriter, node, std::move(inputs)), rewriter.shape(x));
}

}  // namespace edgewise
