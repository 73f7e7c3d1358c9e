// The lowerings that the table of operators refers to, by the file that holds them.
//
// A lowering need not give its outputs their declared quantisation: where TFLite only moves stored values, so does the
// lowering, and to_source.cpp then labels the results as the file does.
#pragma once

#include "formats/tflite/operator_view.h"
#include "ops/binary.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/scatter.h"
#include "ops/unary.h"

namespace edgewise::tflite {

using LowerFunction = void(Lowering& graph, const OperatorView& op);
/// One that serves several operators.
template <typename Kind>
using LowerFamily = void(Lowering& graph, const OperatorView& op, Kind kind);

// lower_elementwise.cpp
LowerFamily<UnaryKind> lower_unary;
LowerFamily<Activation> lower_relu;
LowerFamily<BinaryKind> lower_binary;
LowerFunction lower_relu_0_to_1, lower_leaky_relu, lower_elu, lower_gelu, lower_add_n, lower_select, lower_select_v2,
    lower_cast, lower_quantize, lower_dequantize, lower_fake_quant, lower_bucketize;

// lower_linear.cpp
LowerFunction lower_conv_2d, lower_conv_3d, lower_depthwise_conv, lower_transpose_conv, lower_conv_3d_transpose,
    lower_mediapipe_transpose_conv, lower_fully_connected, lower_batch_matmul;

// lower_spatial.cpp
LowerFamily<PoolKind> lower_pool;
LowerFamily<Interpolation> lower_resize;
LowerFunction lower_l2_pool, lower_space_to_depth, lower_depth_to_space, lower_space_to_batch, lower_batch_to_space;

// lower_reduce.cpp
LowerFamily<ReduceKind> lower_reduce;
LowerFamily<bool> lower_arg_extreme, lower_softmax;
LowerFunction lower_cumsum, lower_top_k, lower_unique, lower_where, lower_l2_normalization,
    lower_local_response_normalization;

// lower_shape.cpp
LowerFunction lower_identity, lower_reshape, lower_squeeze, lower_expand_dims, lower_bitcast, lower_shape, lower_rank,
    lower_broadcast_args, lower_broadcast_to, lower_fill, lower_zeros_like, lower_range, lower_transpose, lower_tile,
    lower_concatenation, lower_pack, lower_unpack, lower_split, lower_split_v, lower_pad, lower_mirror_pad;

// lower_slice.cpp
LowerFunction lower_slice, lower_strided_slice, lower_reverse, lower_reverse_sequence, lower_dynamic_update_slice;

// lower_indexing.cpp
LowerFamily<ScatterKind> lower_unsorted_segment;
LowerFunction lower_gather, lower_gather_nd, lower_embedding_lookup, lower_embedding_lookup_sparse,
    lower_hashtable_lookup, lower_lsh_projection, lower_scatter_nd, lower_sparse_to_dense, lower_segment_sum,
    lower_one_hot, lower_matrix_diag, lower_matrix_set_diag;

// lower_control.cpp
LowerFunction lower_if, lower_case, lower_composite, lower_while, lower_call_once, lower_var_handle,
    lower_read_variable, lower_assign_variable;

// lower_lstm.cpp, lower_rnn.cpp
LowerFunction lower_lstm, lower_sequence_lstm, lower_bidirectional_lstm;
LowerFunction lower_rnn, lower_sequence_rnn, lower_bidirectional_rnn, lower_svdf;

// lower_signal.cpp
LowerFamily<int> lower_complex_part;
LowerFunction lower_rfft_2d, lower_complex_abs, lower_audio_spectrogram, lower_mfcc, lower_hadamard_rotation;

// lower_micro.cpp
LowerFunction lower_signal, lower_circular_buffer;

// lower_random.cpp
LowerFamily<bool> lower_random;
LowerFunction lower_multinomial, lower_rng_bit_generator;

// lower_detection.cpp
LowerFunction lower_non_max_suppression, lower_detection_postprocess;

// lower_stablehlo.cpp
LowerFunction lower_dilate, lower_reduce_window, lower_stablehlo_reduce_window, lower_stablehlo_pad,
    lower_stablehlo_gather, lower_stablehlo_scatter;

}  // namespace edgewise::tflite
