// The operators that the interpreter has, by the file that holds them. Most take any type. One whose name ends in a
// type takes only a first input of that type, and `_integers` stands for those of 32 and 64 bits. `_op` sets a name
// apart from a kernel's.
#ifndef EDGEWISE_MICRO_INTERPRETER_OPERATORS_H_
#define EDGEWISE_MICRO_INTERPRETER_OPERATORS_H_

// clang-format off
#define EW_TYPED(X, name) X(name##_int8) X(name##_int16) X(name##_float32)

#define EW_BINARY_OPERATORS(X)                                                                                        \
  EW_TYPED(X, ew_add) EW_TYPED(X, ew_sub) EW_TYPED(X, ew_mul) X(ew_add_integers) X(ew_sub_integers)                   \
  X(ew_mul_integers) X(ew_div) X(ew_floor_div) X(ew_floor_mod) X(ew_pow) X(ew_minimum) X(ew_maximum)                  \
  X(ew_squared_difference) X(ew_atan2) X(ew_prelu) X(ew_logical_and) X(ew_logical_or) X(ew_bitwise_xor)               \
  X(ew_right_shift) X(ew_equal) X(ew_not_equal) X(ew_less) X(ew_less_equal) X(ew_greater) X(ew_greater_equal)         \
  X(ew_select_v2) X(ew_add_n)
#define EW_BLOCKS_OPERATORS(X)                                                                                        \
  X(ew_space_to_batch_nd) X(ew_batch_to_space_nd) X(ew_mirror_pad) X(ew_resize_nearest_neighbor) X(ew_resize_bilinear)
#define EW_CONTROL_OPERATORS(X)                                                                                       \
  X(ew_if) X(ew_while) X(ew_call_once) X(ew_var_handle) X(ew_read_variable) X(ew_assign_variable)                     \
  X(ew_circular_buffer)
#define EW_DECODE_OPERATORS(X) X(ew_decode)
#define EW_DETECTION_OPERATORS(X) X(ew_detection_postprocess) X(ew_non_max_suppression_v5)
#define EW_INDEXING_OPERATORS(X)                                                                                      \
  X(ew_gather) X(ew_gather_nd) X(ew_embedding_lookup) X(ew_scatter_nd) X(ew_slice) X(ew_dynamic_update_slice)
#define EW_LANES_OPERATORS(X)                                                                                         \
  EW_TYPED(X, ew_softmax) X(ew_log_softmax) X(ew_l2_normalization) X(ew_arg_max) X(ew_arg_min) X(ew_topk_v2)          \
  X(ew_cumsum)
#define EW_LINEAR_OPERATORS(X)                                                                                        \
  EW_TYPED(X, ew_conv_2d) EW_TYPED(X, ew_depthwise_conv_2d) EW_TYPED(X, ew_fully_connected) X(ew_transpose_conv)
#define EW_LSTM_OPERATORS(X) EW_TYPED(X, ew_unidirectional_sequence_lstm)
#define EW_MATMUL_OPERATORS(X) EW_TYPED(X, ew_batch_matmul)
#define EW_MOVEMENT_OPERATORS(X)                                                                                      \
  X(ew_reshape) X(ew_squeeze) X(ew_expand_dims) X(ew_bitcast) X(ew_shape) X(ew_broadcast_args) X(ew_concatenation)    \
  X(ew_pack) X(ew_split) X(ew_split_v) X(ew_unpack) X(ew_pad) X(ew_padv2) X(ew_transpose) X(ew_strided_slice)         \
  X(ew_reverse_v2) X(ew_broadcast_to) X(ew_depth_to_space) X(ew_space_to_depth) X(ew_fill_op) X(ew_zeros_like)    \
  X(ew_real) X(ew_imag)
#define EW_REDUCTIONS_OPERATORS(X)                                                                                    \
  EW_TYPED(X, ew_average_pool_2d) EW_TYPED(X, ew_max_pool_2d) X(ew_l2_pool_2d) EW_TYPED(X, ew_mean)                   \
  X(ew_mean_integers) X(ew_sum) X(ew_reduce_prod) X(ew_reduce_min) X(ew_reduce_max) X(ew_reduce_all) X(ew_reduce_any)
#define EW_SIGNAL_OPERATORS(X)                                                                                        \
  X(ew_framer) X(ew_delay) X(ew_stacker) X(ew_overlap_add_int16) X(ew_overlap_add_float32) X(ew_window_op)     \
  X(ew_fft_auto_scale) X(ew_rfft_int16) X(ew_rfft_int32) X(ew_rfft_float32) X(ew_irfft_int16) X(ew_irfft_int32)       \
  X(ew_irfft_float32) X(ew_energy) X(ew_filter_bank) X(ew_filter_bank_square_root)                                    \
  X(ew_filter_bank_spectral_subtraction) X(ew_pcan) X(ew_filter_bank_log) X(ew_rfft2d)
#define EW_SVDF_OPERATORS(X) X(ew_svdf_int8) X(ew_svdf_float32)
#define EW_UNARY_OPERATORS(X)                                                                                         \
  X(ew_relu) X(ew_relu6) X(ew_leaky_relu) X(ew_quantize) X(ew_dequantize) X(ew_cast_op) X(ew_logical_not)         \
  EW_TYPED(X, ew_logistic) EW_TYPED(X, ew_tanh) X(ew_abs) X(ew_neg) X(ew_sign) X(ew_floor) X(ew_ceil)              \
  X(ew_round_op) X(ew_square) X(ew_sqrt) X(ew_rsqrt) X(ew_exp) X(ew_log) X(ew_sin) X(ew_cos) X(ew_elu)            \
  X(ew_hard_swish) X(ew_gelu)

/// In the order of EW_OPERATORS.
#define EW_OPERATOR_GROUPS(X)                                                                                         \
  X(BINARY) X(BLOCKS) X(CONTROL) X(DECODE) X(DETECTION) X(INDEXING) X(LANES) X(LINEAR) X(LSTM) X(MATMUL) X(MOVEMENT)  \
  X(REDUCTIONS) X(SIGNAL) X(SVDF) X(UNARY)

#define EW_OPERATORS(X)                                                                                               \
  EW_BINARY_OPERATORS(X) EW_BLOCKS_OPERATORS(X) EW_CONTROL_OPERATORS(X) EW_DECODE_OPERATORS(X)                        \
  EW_DETECTION_OPERATORS(X) EW_INDEXING_OPERATORS(X) EW_LANES_OPERATORS(X) EW_LINEAR_OPERATORS(X)                     \
  EW_LSTM_OPERATORS(X) EW_MATMUL_OPERATORS(X) EW_MOVEMENT_OPERATORS(X) EW_REDUCTIONS_OPERATORS(X)                     \
  EW_SIGNAL_OPERATORS(X) EW_SVDF_OPERATORS(X) EW_UNARY_OPERATORS(X)
// clang-format on

#endif  // EDGEWISE_MICRO_INTERPRETER_OPERATORS_H_
