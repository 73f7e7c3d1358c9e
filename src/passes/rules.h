// The rewrites, one file each. Those that return a tensor are rules for Rewriter::apply.
// Each file opens by saying when its rule is valid, special values included.
#pragma once

#include "graph/rewriter.h"

namespace edgewise {

/// Removes movements and casts that change nothing, and merges chains of them.
TensorId simplify_movement(Rewriter& rewriter, const Node& node);
/// Removes neutral operands, and gives each float function one spelling for the other rules to match.
TensorId simplify_arithmetic(Rewriter& rewriter, const Node& node);
/// Moves elementwise work before a Reshape, where it can meet the node that it might fuse with.
TensorId hoist_above_reshape(Rewriter& rewriter, const Node& node);
/// Moves a LeakyRelu after the max pool that follows it, where it has fewer values to work on.
TensorId pool_before_activation(Rewriter& rewriter, const Node& node);
/// Restates a group normalisation so that it splits the channel axis but merges none, which suits any layout.
TensorId unmerge_groups(Rewriter& rewriter, const Node& node);
/// Kernels reduce one run of neighbouring axes. This restates a Reduce or a Normalize over several runs in such steps.
TensorId split_reduction(Rewriter& rewriter, const Node& node);
/// Computes once what several nodes compute alike.
void share_common_nodes(Graph& graph, ConstantFolder& folder);

/// Pushes transposes down the graph until they cancel. Never leaves more elements to transpose than it found.
void cancel_transposes(Graph& graph, ConstantFolder& folder);
/// For the transposes that are left: one that moves nothing becomes a Reshape, and one after a Pad goes before it.
TensorId settle_transpose(Rewriter& rewriter, const Node& node);

/// Recognises HardSigmoid, HardSwish, Silu, Gelu, GeluTanh and LeakyRelu in float arithmetic.
TensorId fuse_activation(Rewriter& rewriter, const Node& node);
/// Recognises layer, instance and RMS normalisation in float arithmetic.
TensorId fuse_normalization(Rewriter& rewriter, const Node& node);
/// Recognises exp(x - max(x)) divided by its sum.
TensorId fuse_softmax(Rewriter& rewriter, const Node& node);
/// Recognises attention in float32 products and a softmax, with any repetition of grouped heads.
TensorId fuse_attention(Rewriter& rewriter, const Node& node);
/// Turns a MatMul by a constant matrix into Dense, and absorbs a transposition of any other second operand.
TensorId fuse_matmul(Rewriter& rewriter, const Node& node);
/// Turns a Dense whose weights were dequantised in blocks into a BlockDense, which keeps them small.
TensorId keep_blocks(Rewriter& rewriter, const Node& node);
/// Folds a constant scale or offset into the weights and bias of the layer, or the Normalize, before it.
TensorId fuse_affine(Rewriter& rewriter, const Node& node);
/// Folds the Transpose before a flattening into the weights of the Dense after it.
TensorId fuse_flattening(Rewriter& rewriter, const Node& node);
/// Folds a Clip into the node before it.
TensorId fuse_clamp(Rewriter& rewriter, const Node& node);
/// Folds a Pad with zeros into the convolution or average after it.
TensorId fuse_padding(Rewriter& rewriter, const Node& node);

/// Removes the channels between two 8-bit convolutions, and in a depthwise one between them, that are provably
/// constant.
TensorId drop_constant_channels(Rewriter& rewriter, const Node& node);

/// Moves a Dequantize after a node that only moves or picks values. This changes no bit.
TensorId sink_dequantize(Rewriter& rewriter, const Node& node);
/// Turns Dequantize, a float node and a Quantize that rounds as ONNX does into one integer node.
TensorId fold_quantize(Rewriter& rewriter, const Node& node);
/// The same, even where float would be quicker, or would hold a bias more exactly.
TensorId fold_every_quantize(Rewriter& rewriter, const Node& node);
/// Makes a layer with dequantised input and weights, but a float output, sum in integers and scale afterwards.
TensorId sum_in_integers(Rewriter& rewriter, const Node& node);

}  // namespace edgewise
