#include "passes/passes.h"

#include "ops/convert.h"
#include "ops/linear.h"
#include "ops/softmax.h"
#include "passes/rules.h"

namespace edgewise {
namespace {

/// What a rule builds is offered to the rules only in the next sweep. Real models settle within this many.
constexpr int kMaxSweeps = 4;

using Rule = TensorId(Rewriter&, const Node&);

/// Gives each node to the first rule that wants it.
void rewrite(Graph& graph, ConstantFolder& folder, std::initializer_list<Rule*> rules) {
  const auto first_match = [&](Rewriter& rewriter, const Node& node) {
    for (Rule* rule : rules) {
      if (const TensorId result = rule(rewriter, node); result != kNoTensor) return result;
    }
    return kNoTensor;
  };
  for (int sweep = 0; sweep < kMaxSweeps; ++sweep) {
    if (!Rewriter::apply(graph, folder, first_match)) break;
  }
}

template <typename Kind>
bool contains(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) { return node.op.as<Kind>() != nullptr; });
}

void fuse_patterns(Graph& graph, ConstantFolder& folder) {
  rewrite(
      graph, folder,
      {simplify_movement, simplify_arithmetic, hoist_above_reshape, fuse_activation, fuse_normalization, fuse_softmax});
}

void fuse_layers(Graph& graph, ConstantFolder& folder) {
  rewrite(
      graph, folder,
      {simplify_movement, settle_transpose, hoist_above_reshape, fuse_matmul, fuse_affine, fuse_clamp, fuse_padding});
}

void simplify_and_fuse(Graph& graph, ConstantFolder& folder, bool fuses_attention = false) {
  share_common_nodes(graph, folder);
  // Before the layout changes, which could part a pattern's nodes, and after, when transposes no longer do.
  fuse_patterns(graph, folder);
  if (fuses_attention && contains<Softmax>(graph) && contains<MatMul>(graph)) rewrite(graph, folder, {fuse_attention});
  rewrite(graph, folder, {unmerge_groups, simplify_movement});
  cancel_transposes(graph, folder);
  rewrite(graph, folder, {settle_transpose});
  fuse_patterns(graph, folder);
  fuse_layers(graph, folder);
}

void fold_quantization(Graph& graph, ConstantFolder& folder, Rule* fold, std::initializer_list<Rule*> for_the_rest) {
  if (!contains<Dequantize>(graph)) return;
  rewrite(graph, folder, {sink_dequantize, fold});
  rewrite(graph, folder, for_the_rest);
  share_common_nodes(graph, folder);
  fuse_layers(graph, folder);
}

}  // namespace

void spell_out_operators(Graph& graph, ConstantFolder& folder) {
  Rewriter::apply(graph, folder,
                  [](Rewriter& rewriter, const Node& node) { return node.op.spell_out(rewriter, node.inputs); });
}

void optimize(Graph& graph, ConstantFolder& folder) {
  spell_out_operators(graph, folder);
  simplify_and_fuse(graph, folder);
  fold_quantization(graph, folder, fold_quantize, {sum_in_integers});
  rewrite(graph, folder, {split_reduction, drop_constant_channels});
}

void optimize_for_kernels(Graph& graph, ConstantFolder& folder) {
  simplify_and_fuse(graph, folder, /*fuses_attention=*/true);
  fold_quantization(graph, folder, fold_quantize, {sum_in_integers});
  rewrite(graph, folder, {split_reduction, drop_constant_channels, keep_blocks, pool_before_activation});
}

void optimize_for_export(Graph& graph, ConstantFolder& folder) {
  spell_out_operators(graph, folder);
  simplify_and_fuse(graph, folder);
  fold_quantization(graph, folder, fold_every_quantize, {});
  rewrite(graph, folder, {fuse_flattening});
}

}  // namespace edgewise
