// TFLite Micro's names for its operators, each with the forms that Edgewise's interpreter has of it.
#ifndef EDGEWISE_MICRO_TFLM_REGISTRATIONS_H_
#define EDGEWISE_MICRO_TFLM_REGISTRATIONS_H_

#include "micro/tflm/kernel.h"

// clang-format off
/// X(the resolver's method, the name after Register_, forms...)
#define EW_TFLM_OPERATORS(X) \
  X(AddAbs, ABS, &ew_abs) \
  X(AddAdd, ADD, &ew_add_int8, &ew_add_int16, &ew_add_float32, &ew_add_integers) \
  X(AddAddN, ADD_N, &ew_add_n) \
  X(AddArgMax, ARG_MAX, &ew_arg_max) \
  X(AddArgMin, ARG_MIN, &ew_arg_min) \
  X(AddAssignVariable, ASSIGN_VARIABLE, &ew_assign_variable) \
  X(AddAveragePool2D, AVERAGE_POOL_2D, &ew_average_pool_2d_int8, &ew_average_pool_2d_int16, \
    &ew_average_pool_2d_float32) \
  X(AddBatchMatMul, BATCH_MATMUL, &ew_batch_matmul_int8, &ew_batch_matmul_int16, &ew_batch_matmul_float32) \
  X(AddBatchToSpaceNd, BATCH_TO_SPACE_ND, &ew_batch_to_space_nd) \
  X(AddBroadcastArgs, BROADCAST_ARGS, &ew_broadcast_args) \
  X(AddBroadcastTo, BROADCAST_TO, &ew_broadcast_to) \
  X(AddCallOnce, CALL_ONCE, &ew_call_once) \
  X(AddCast, CAST, &ew_cast_op) \
  X(AddCeil, CEIL, &ew_ceil) \
  X(AddCircularBuffer, CIRCULAR_BUFFER, &ew_circular_buffer) \
  X(AddConcatenation, CONCATENATION, &ew_concatenation) \
  X(AddConv2D, CONV_2D, &ew_conv_2d_int8, &ew_conv_2d_int16, &ew_conv_2d_float32) \
  X(AddCos, COS, &ew_cos) \
  X(AddCumSum, CUMSUM, &ew_cumsum) \
  X(AddDecode, DECODE, &ew_decode) \
  X(AddDepthToSpace, DEPTH_TO_SPACE, &ew_depth_to_space) \
  X(AddDepthwiseConv2D, DEPTHWISE_CONV_2D, &ew_depthwise_conv_2d_int8, &ew_depthwise_conv_2d_int16, \
    &ew_depthwise_conv_2d_float32) \
  X(AddDequantize, DEQUANTIZE, &ew_dequantize) \
  X(AddDetectionPostprocess, DETECTION_POSTPROCESS, &ew_detection_postprocess) \
  X(AddDiv, DIV, &ew_div) \
  X(AddDynamicUpdateSlice, DYNAMIC_UPDATE_SLICE, &ew_dynamic_update_slice) \
  X(AddEmbeddingLookup, EMBEDDING_LOOKUP, &ew_embedding_lookup) \
  X(AddElu, ELU, &ew_elu) \
  X(AddEqual, EQUAL, &ew_equal) \
  X(AddExp, EXP, &ew_exp) \
  X(AddExpandDims, EXPAND_DIMS, &ew_expand_dims) \
  X(AddFill, FILL, &ew_fill_op) \
  X(AddFloor, FLOOR, &ew_floor) \
  X(AddFloorDiv, FLOOR_DIV, &ew_floor_div) \
  X(AddFloorMod, FLOOR_MOD, &ew_floor_mod) \
  X(AddFullyConnected, FULLY_CONNECTED, &ew_fully_connected_int8, &ew_fully_connected_int16, \
    &ew_fully_connected_float32) \
  X(AddGather, GATHER, &ew_gather) \
  X(AddGatherNd, GATHER_ND, &ew_gather_nd) \
  X(AddGreater, GREATER, &ew_greater) \
  X(AddGreaterEqual, GREATER_EQUAL, &ew_greater_equal) \
  X(AddHardSwish, HARD_SWISH, &ew_hard_swish) \
  X(AddIf, IF, &ew_if) \
  X(AddL2Normalization, L2_NORMALIZATION, &ew_l2_normalization) \
  X(AddL2Pool2D, L2_POOL_2D, &ew_l2_pool_2d) \
  X(AddLeakyRelu, LEAKY_RELU, &ew_leaky_relu) \
  X(AddLess, LESS, &ew_less) \
  X(AddLessEqual, LESS_EQUAL, &ew_less_equal) \
  X(AddLog, LOG, &ew_log) \
  X(AddLogicalAnd, LOGICAL_AND, &ew_logical_and) \
  X(AddLogicalNot, LOGICAL_NOT, &ew_logical_not) \
  X(AddLogicalOr, LOGICAL_OR, &ew_logical_or) \
  X(AddLogistic, LOGISTIC, &ew_logistic_int8, &ew_logistic_int16, &ew_logistic_float32) \
  X(AddLogSoftmax, LOG_SOFTMAX, &ew_log_softmax) \
  X(AddMaximum, MAXIMUM, &ew_maximum) \
  X(AddMaxPool2D, MAX_POOL_2D, &ew_max_pool_2d_int8, &ew_max_pool_2d_int16, &ew_max_pool_2d_float32) \
  X(AddMirrorPad, MIRROR_PAD, &ew_mirror_pad) \
  X(AddMean, MEAN, &ew_mean_int8, &ew_mean_int16, &ew_mean_float32, &ew_mean_integers) \
  X(AddMinimum, MINIMUM, &ew_minimum) \
  X(AddMul, MUL, &ew_mul_int8, &ew_mul_int16, &ew_mul_float32, &ew_mul_integers) \
  X(AddNeg, NEG, &ew_neg) \
  X(AddNotEqual, NOT_EQUAL, &ew_not_equal) \
  X(AddPack, PACK, &ew_pack) \
  X(AddPad, PAD, &ew_pad) \
  X(AddPadV2, PADV2, &ew_padv2) \
  X(AddPrelu, PRELU, &ew_prelu) \
  X(AddQuantize, QUANTIZE, &ew_quantize) \
  X(AddReadVariable, READ_VARIABLE, &ew_read_variable) \
  X(AddReduceAll, REDUCE_ALL, &ew_reduce_all) \
  X(AddReduceMax, REDUCE_MAX, &ew_reduce_max) \
  X(AddReduceMin, REDUCE_MIN, &ew_reduce_min) \
  X(AddRelu, RELU, &ew_relu) \
  X(AddRelu6, RELU6, &ew_relu6) \
  X(AddReshape, RESHAPE, &ew_reshape) \
  X(AddResizeBilinear, RESIZE_BILINEAR, &ew_resize_bilinear) \
  X(AddResizeNearestNeighbor, RESIZE_NEAREST_NEIGHBOR, &ew_resize_nearest_neighbor) \
  X(AddReverseV2, REVERSE_V2, &ew_reverse_v2) \
  X(AddRound, ROUND, &ew_round_op) \
  X(AddRsqrt, RSQRT, &ew_rsqrt) \
  X(AddSelectV2, SELECT_V2, &ew_select_v2) \
  X(AddShape, SHAPE, &ew_shape) \
  X(AddSin, SIN, &ew_sin) \
  X(AddSlice, SLICE, &ew_slice) \
  X(AddSoftmax, SOFTMAX, &ew_softmax_int8, &ew_softmax_int16, &ew_softmax_float32) \
  X(AddSpaceToBatchNd, SPACE_TO_BATCH_ND, &ew_space_to_batch_nd) \
  X(AddSpaceToDepth, SPACE_TO_DEPTH, &ew_space_to_depth) \
  X(AddSplit, SPLIT, &ew_split) \
  X(AddSplitV, SPLIT_V, &ew_split_v) \
  X(AddSqueeze, SQUEEZE, &ew_squeeze) \
  X(AddSqrt, SQRT, &ew_sqrt) \
  X(AddSquare, SQUARE, &ew_square) \
  X(AddSquaredDifference, SQUARED_DIFFERENCE, &ew_squared_difference) \
  X(AddStridedSlice, STRIDED_SLICE, &ew_strided_slice) \
  X(AddSub, SUB, &ew_sub_int8, &ew_sub_int16, &ew_sub_float32, &ew_sub_integers) \
  X(AddSum, SUM, &ew_sum) \
  X(AddSvdf, SVDF, &ew_svdf_int8, &ew_svdf_float32) \
  X(AddTanh, TANH, &ew_tanh_int8, &ew_tanh_int16, &ew_tanh_float32) \
  X(AddTransposeConv, TRANSPOSE_CONV, &ew_transpose_conv) \
  X(AddTranspose, TRANSPOSE, &ew_transpose) \
  X(AddUnpack, UNPACK, &ew_unpack) \
  X(AddUnidirectionalSequenceLSTM, UNIDIRECTIONAL_SEQUENCE_LSTM, &ew_unidirectional_sequence_lstm_int8, \
    &ew_unidirectional_sequence_lstm_int16, &ew_unidirectional_sequence_lstm_float32) \
  X(AddVarHandle, VAR_HANDLE, &ew_var_handle) \
  X(AddWhile, WHILE, &ew_while) \
  X(AddZerosLike, ZEROS_LIKE, &ew_zeros_like)

#define EW_TFLM_SIGNAL_OPERATORS(X) \
  X(AddDelay, DELAY, &ew_delay) \
  X(AddEnergy, ENERGY, &ew_energy) \
  X(AddFftAutoScale, FFT_AUTO_SCALE, &ew_fft_auto_scale) \
  X(AddFilterBank, FILTER_BANK, &ew_filter_bank) \
  X(AddFilterBankLog, FILTER_BANK_LOG, &ew_filter_bank_log) \
  X(AddFilterBankSquareRoot, FILTER_BANK_SQUARE_ROOT, &ew_filter_bank_square_root) \
  X(AddFilterBankSpectralSubtraction, FILTER_BANK_SPECTRAL_SUBTRACTION, &ew_filter_bank_spectral_subtraction) \
  X(AddFramer, FRAMER, &ew_framer) \
  X(AddIrfft, IRFFT, &ew_irfft_int16, &ew_irfft_int32, &ew_irfft_float32) \
  X(AddOverlapAdd, OVERLAP_ADD, &ew_overlap_add_int16, &ew_overlap_add_float32) \
  X(AddPCAN, PCAN, &ew_pcan) \
  X(AddRfft, RFFT, &ew_rfft_int16, &ew_rfft_int32, &ew_rfft_float32) \
  X(AddStacker, STACKER, &ew_stacker) \
  X(AddWindow, WINDOW, &ew_window_op)
// clang-format on

#define EW_REGISTRATION(name, ...)                                            \
  inline TFLMRegistration Register_##name() {                                 \
    static const ew_operator* const kForms[] = {__VA_ARGS__, nullptr};        \
    return {nullptr, nullptr, nullptr, nullptr, nullptr, 0, nullptr, kForms}; \
  }
#define EW_REGISTRATION_OF_ROW(method, ...) EW_REGISTRATION(__VA_ARGS__)

namespace tflite {

EW_TFLM_OPERATORS(EW_REGISTRATION_OF_ROW)

// For one type, so that the others are not linked.
EW_REGISTRATION(ADD_INT16, &ew_add_int16)
EW_REGISTRATION(ADD_INT8, &ew_add_int8)
EW_REGISTRATION(AVERAGE_POOL_2D_INT16, &ew_average_pool_2d_int16)
EW_REGISTRATION(AVERAGE_POOL_2D_INT8, &ew_average_pool_2d_int8)
EW_REGISTRATION(BATCH_MATMUL_INT16, &ew_batch_matmul_int16)
EW_REGISTRATION(BATCH_MATMUL_INT8, &ew_batch_matmul_int8)
EW_REGISTRATION(CONV_2D_INT16, &ew_conv_2d_int16)
EW_REGISTRATION(CONV_2D_INT4, &ew_conv_2d_int8)
EW_REGISTRATION(CONV_2D_INT8, &ew_conv_2d_int8)
EW_REGISTRATION(CONV_2D_INT8REF, &ew_conv_2d_int8)
EW_REGISTRATION(DEPTHWISE_CONV_2D_INT16, &ew_depthwise_conv_2d_int16)
EW_REGISTRATION(DEPTHWISE_CONV_2D_INT4, &ew_depthwise_conv_2d_int8)
EW_REGISTRATION(DEPTHWISE_CONV_2D_INT8, &ew_depthwise_conv_2d_int8)
EW_REGISTRATION(FULLY_CONNECTED_INT16, &ew_fully_connected_int16)
EW_REGISTRATION(FULLY_CONNECTED_INT4, &ew_fully_connected_int8)
EW_REGISTRATION(FULLY_CONNECTED_INT8, &ew_fully_connected_int8)
EW_REGISTRATION(MAXIMUM_INT8, &ew_maximum)
EW_REGISTRATION(MAX_POOL_2D_INT16, &ew_max_pool_2d_int16)
EW_REGISTRATION(MAX_POOL_2D_INT8, &ew_max_pool_2d_int8)
EW_REGISTRATION(MINIMUM_INT8, &ew_minimum)
EW_REGISTRATION(MUL_INT8, &ew_mul_int8)
EW_REGISTRATION(PAD_INT8, &ew_pad)
EW_REGISTRATION(SOFTMAX_INT16, &ew_softmax_int16)
EW_REGISTRATION(SOFTMAX_INT8, &ew_softmax_int8)
EW_REGISTRATION(SOFTMAX_INT8_INT16, &ew_softmax_int8)
EW_REGISTRATION(SVDF_INT8, &ew_svdf_int8)
EW_REGISTRATION(TRANSPOSE_CONV_INT8, &ew_transpose_conv)
EW_REGISTRATION(TRANSPOSE_INT8, &ew_transpose)
EW_REGISTRATION(UNIDIRECTIONAL_SEQUENCE_LSTM_INT16, &ew_unidirectional_sequence_lstm_int16)
EW_REGISTRATION(UNIDIRECTIONAL_SEQUENCE_LSTM_INT8, &ew_unidirectional_sequence_lstm_int8)

namespace tflm_signal {

EW_TFLM_SIGNAL_OPERATORS(EW_REGISTRATION_OF_ROW)
EW_REGISTRATION(RFFT_FLOAT, &ew_rfft_float32)
EW_REGISTRATION(RFFT_INT16, &ew_rfft_int16)
EW_REGISTRATION(RFFT_INT32, &ew_rfft_int32)
EW_REGISTRATION(IRFFT_FLOAT, &ew_irfft_float32)
EW_REGISTRATION(IRFFT_INT16, &ew_irfft_int16)
EW_REGISTRATION(IRFFT_INT32, &ew_irfft_int32)

}  // namespace tflm_signal

/// These two come with the Ethos-U's kernel, which is a custom operator.
TFLMRegistration* Register_ETHOSU();
const char* GetString_ETHOSU();

}  // namespace tflite

#endif  // EDGEWISE_MICRO_TFLM_REGISTRATIONS_H_
