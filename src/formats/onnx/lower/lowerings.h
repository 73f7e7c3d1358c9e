// The functions that the operator table names, by file. Each `lower_x` implements ONNX's operator X.
#pragma once

#include "formats/onnx/lower/node_lowering.h"
#include "ops/normalize.h"
#include "ops/recurrent.h"

namespace edgewise::onnx {

// elementwise.cpp
void lower_unary(NodeLowering& node, UnaryKind kind);
void lower_binary(NodeLowering& node, BinaryKind kind);
/// Combines all the inputs, of which there may be any number.
void lower_variadic(NodeLowering& node, BinaryKind kind);
Lower lower_bit_cast, lower_bit_shift, lower_cast, lower_cast_like, lower_celu, lower_clip, lower_expm1, lower_geglu,
    lower_gelu, lower_is_inf, lower_log1p, lower_mean, lower_mish, lower_mod, lower_pow, lower_relu, lower_selu,
    lower_shrink, lower_softsign, lower_swiglu, lower_swish, lower_thresholded_relu, lower_where;
/// An activation that an attribute names, taking its parameters from the fronts of the lists.
Unary named_activation(std::string_view name, std::vector<float>& alphas, std::vector<float>& betas);

// reduction.cpp
void lower_reduce(NodeLowering& node, ReduceKind kind);
void lower_arg_extreme(NodeLowering& node, bool largest);
Lower lower_cum_prod, lower_cum_sum, lower_hardmax, lower_log_cum_sum_exp, lower_log_softmax,
    lower_negative_log_likelihood_loss, lower_reduce_l1, lower_reduce_l2, lower_reduce_log_sum,
    lower_reduce_log_sum_exp, lower_reduce_sum_square, lower_softmax, lower_softmax_cross_entropy_loss;
/// Before opset 13, the axis and all later ones count as one.
Value softmax(Value x, int64_t axis, int64_t opset, bool logarithm = false);

// movement.cpp
Lower lower_center_crop_pad, lower_concat, lower_depth_to_space, lower_dropout, lower_expand, lower_flatten,
    lower_identity, lower_pad, lower_reshape, lower_slice, lower_space_to_depth, lower_split, lower_squeeze, lower_tile,
    lower_transpose, lower_unsqueeze;

// indexing.cpp
Lower lower_compress, lower_gather, lower_gather_elements, lower_gather_nd, lower_non_max_suppression, lower_non_zero,
    lower_one_hot, lower_reverse_sequence, lower_scatter_elements, lower_scatter_nd, lower_tensor_scatter, lower_top_k,
    lower_trilu, lower_unique;

// generators.cpp
void lower_random(NodeLowering& node, bool normal);
Lower lower_bernoulli, lower_constant, lower_constant_of_shape, lower_eye_like, lower_multinomial, lower_range,
    lower_shape, lower_size;

// linear.cpp and einsum.cpp
Lower lower_det, lower_einsum, lower_gemm, lower_grouped_matmul, lower_matmul;
/// alpha * a * b, transposed as the attributes say, plus an optional bias.
Value gemm(const Attributes& attributes, Value a, Value b, Value bias);
/// beta * C. May be absent.
Value gemm_bias(NodeLowering& node);

// convolution.cpp
Lower lower_causal_conv_with_state, lower_conv, lower_conv_transpose, lower_deform_conv;

// pooling.cpp
void lower_global_pool(NodeLowering& node, ReduceKind kind);
Lower lower_average_pool, lower_col2im, lower_global_lp_pool, lower_lp_pool, lower_max_pool, lower_max_unpool;

// normalization.cpp
Lower lower_batch_normalization, lower_group_normalization, lower_instance_normalization, lower_layer_normalization,
    lower_lp_normalization, lower_lrn, lower_mean_variance_normalization, lower_rms_normalization;
/// Sets those of a normalisation's optional outputs that the node has.
void set_statistics(NodeLowering& node, Value x, const Normalize& op, std::optional<size_t> mean_output,
                    size_t inverse_deviation_output);

// quantization.cpp
Lower lower_conv_integer, lower_dequantize_linear, lower_dynamic_quantize_linear, lower_dynamic_quantize_matmul,
    lower_matmul_integer, lower_matmul_integer_to_float, lower_quantize_linear;
/// No operator of ONNX's: like DynamicQuantizeMatMul, but with ConvInteger's attributes. A bias is two inputs:
/// integers, and their scale.
Lower lower_dynamic_quantize_conv;

// block_weights.cpp
Lower lower_gather_block_quantized, lower_matmul_n_bits;

// packing.cpp
Lower lower_dequantize_packed, lower_pack, lower_unpack;

// qlinear.cpp
void lower_qlinear_binary(NodeLowering& node, BinaryKind kind);
void lower_qlinear_unary(NodeLowering& node, UnaryKind kind);
Lower lower_qgemm, lower_qlinear_average_pool, lower_qlinear_concat, lower_qlinear_conv,
    lower_qlinear_global_average_pool, lower_qlinear_matmul, lower_qlinear_softmax, lower_qlinear_where;

// recurrent.cpp
void lower_recurrent(NodeLowering& node, Cell kind);

// resize.cpp and sampling.cpp
Lower lower_affine_grid, lower_grid_sample, lower_resize, lower_roi_align, lower_upsample;

// signal.cpp
Lower lower_blackman_window, lower_dft, lower_hamming_window, lower_hann_window, lower_mel_weight_matrix, lower_stft;

// attention.cpp
Lower lower_attention, lower_linear_attention, lower_rotary_embedding;

// contrib_attention.cpp
Lower lower_contrib_rotary_embedding, lower_group_query_attention, lower_multi_head_attention,
    lower_projected_attention;

// fused.cpp: what ONNX Runtime's optimiser writes.
void lower_bias_gelu(NodeLowering& node, UnaryKind kind);
void lower_skip_normalization(NodeLowering& node, bool subtract_mean);
Lower lower_fused_conv, lower_fused_gemm, lower_fused_matmul, lower_quick_gelu;

// control.cpp
Lower lower_if, lower_loop, lower_optional, lower_optional_has_element, lower_scan;
/// An attribute that a rewrite gives to a Loop: so many of its last outputs are joined end to end, not stacked.
inline constexpr std::string_view kJoinedOutputs = "joined outputs";
/// Scan without opset 8's batch axis, whatever the model's opset.
Lower lower_scan_steps;

// sequence.cpp. A rewrite gives these nodes their other inputs first, and then tensors in place of the sequence. Those
// are its items, unless the node has one of these attributes:
/// They are the inputs of a SplitToSequence, whose attributes the node has as "split_...".
inline constexpr std::string_view kSplitSequence = "split sequence";
/// They are a packed sequence: all the items' elements in one vector, and each item's rank and dimensions in another.
inline constexpr std::string_view kPackedSequence = "packed sequence";
Lower lower_concat_from_sequence, lower_sequence_at, lower_sequence_length;
/// These give a packed sequence. The first serves SequenceEmpty, SequenceConstruct and SplitToSequence.
Lower lower_new_sequence, lower_sequence_erase, lower_sequence_insert;
/// For a sequence that `rewrite` could not remove.
Lower refuse_sequence;

}  // namespace edgewise::onnx
