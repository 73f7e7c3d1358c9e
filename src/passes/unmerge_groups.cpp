// Valid where the groups divide the channels, and the scale and the bias vary only by group: the same values share
// statistics.
#include "ops/movement.h"
#include "ops/normalize.h"
#include "passes/matching.h"
#include "passes/rules.h"

namespace edgewise {

/// [N, C, spatial...] -> [N, G, rest] becomes [N, C, spatial...] -> [N, G, C / G, spatial...].
TensorId unmerge_groups(Rewriter& rewriter, const Node& node) {
  const auto* op = node.op.as<Normalize>();
  const auto view = op != nullptr ? rewriter.match_sole<Reshape>(node.input(0)) : std::nullopt;
  if (!view || !rewriter.match<Transpose>(view->input(0))) return kNoTensor;
  const Extents merged = rewriter.extents(node.output());
  Extents shape = rewriter.extents(view->input(0));
  if (merged.size() != 3 || op->axes != std::vector{2} || shape.size() < 3 || shape.size() >= kMaxRank ||
      merged.product() == 0 || merged.product() != shape.product() || merged[0] != shape[0] ||
      shape[1] % merged[1] != 0 || rewriter.element(view->input(0)) != rewriter.element(node.output())) {
    return kNoTensor;
  }
  shape[1] /= merged[1];
  shape.insert(shape.begin() + 1, merged[1]);

  Normalize split{{}, op->epsilon, op->subtract_mean};
  for (int axis = 2; axis < std::ssize(shape); ++axis) split.axes.push_back(axis);
  std::vector<TensorId> inputs{reshape(rewriter, view->input(0), shape)};
  for (const TensorId id : {node.input(1), node.input(2)}) {
    Shape parameter = id != kNoTensor ? rewriter.shape(id) : Shape();
    if (!parameter.empty() && parameter.back() != 1) return kNoTensor;
    parameter.resize(parameter.size() + shape.size() - 3, 1);
    inputs.push_back(id != kNoTensor ? reshape(rewriter, id, parameter) : kNoTensor);
  }
  return reshape(rewriter, rewriter.add(std::move(split), std::move(inputs)), merged);
}

}  // namespace edgewise
