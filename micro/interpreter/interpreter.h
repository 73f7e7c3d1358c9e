// Runs a .tflite file in place, from flash or any other memory. No heap, and only the operators that you list.
//
//     static const ew_operator* const kOperators[] = {&ew_conv_2d_int8, &ew_reshape, &ew_softmax_int8};
//     static uint64_t arena[ARENA_BYTES / 8];
//     const ew_model model = {model_bytes, model_size, kOperators, 3};
//     ew_interpreter interpreter;
//     ew_error error;
//     if (ew_interpreter_init(&interpreter, &model, arena, sizeof(arena), &error) != EW_OK) halt(error.message);
//     memcpy(ew_interpreter_input(&interpreter, 0).data, features, sizeof(features));
//     ew_interpreter_invoke(&interpreter);
//     const int8_t* scores = ew_interpreter_output(&interpreter, 0).data;
//
// `edgewise inspect MODEL --target TARGET` prints the operators and the arena's size.
#ifndef EDGEWISE_MICRO_INTERPRETER_INTERPRETER_H_
#define EDGEWISE_MICRO_INTERPRETER_INTERPRETER_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ew_operator ew_operator;

// clang-format off
/// An operator that computes is listed for each type of its first input.
#define EW_OPERATORS(X)                                                                                         \
  X(ew_conv_2d_int8) X(ew_conv_2d_int16) X(ew_conv_2d_float32)                                                  \
  X(ew_depthwise_conv_2d_int8) X(ew_depthwise_conv_2d_int16) X(ew_depthwise_conv_2d_float32)                    \
  X(ew_fully_connected_int8) X(ew_fully_connected_int16) X(ew_fully_connected_float32)                          \
  X(ew_average_pool_2d_int8) X(ew_average_pool_2d_int16) X(ew_average_pool_2d_float32)                          \
  X(ew_max_pool_2d_int8) X(ew_max_pool_2d_int16) X(ew_max_pool_2d_float32)                                      \
  X(ew_mean_int8) X(ew_mean_int16) X(ew_mean_float32)                                                           \
  X(ew_softmax_int8) X(ew_softmax_int16) X(ew_softmax_float32)                                                  \
  X(ew_add_int8) X(ew_add_int16) X(ew_add_float32) X(ew_sub_int8) X(ew_sub_int16) X(ew_sub_float32)             \
  X(ew_mul_int8) X(ew_mul_int16) X(ew_mul_float32)                                                              \
  X(ew_relu) X(ew_relu6) X(ew_leaky_relu) X(ew_quantize) X(ew_dequantize)                                       \
  X(ew_logistic_int8) X(ew_logistic_float32) X(ew_tanh_int8) X(ew_tanh_float32)                                 \
  X(ew_unidirectional_sequence_lstm_int8) X(ew_unidirectional_sequence_lstm_float32)                            \
  X(ew_reshape) X(ew_squeeze) X(ew_expand_dims) X(ew_concatenation) X(ew_pack) X(ew_pad) X(ew_transpose)        \
  X(ew_strided_slice) X(ew_shape)
// clang-format on

#define EW_DECLARE_OPERATOR(name) extern const ew_operator name;
EW_OPERATORS(EW_DECLARE_OPERATOR)

/// The file must be aligned to 4 bytes. It and the list must outlive the interpreter.
typedef struct {
  const void* data;
  size_t size;
  const ew_operator* const* operators;
  size_t operator_count;
} ew_model;

typedef enum {
  EW_OK,
  EW_INVALID_MODEL,
  EW_UNSUPPORTED,       ///< A form of an operator that its kernel lacks.
  EW_MISSING_OPERATOR,  ///< One that is not in the list.
  EW_ARENA_TOO_SMALL,
  EW_MISALIGNED,
} ew_status;

typedef struct {
  ew_status status;
  int32_t node;          ///< The position of the operator at fault, or -1.
  uint32_t arena_bytes;  ///< The whole size that the model needs, once that is known.
  const char* reason;
  char message[120];  ///< The reason, with the operator or the sizes.
} ew_error;

/// Called around each operator. `name` is as in TFLite, such as "CONV_2D".
typedef struct {
  void (*begin)(void* context, int32_t node, const char* name);
  void (*end)(void* context, int32_t node, const char* name);
  void* context;
} ew_profiler;

typedef struct {
  const ew_profiler* profiler;  ///< Null after ew_interpreter_init, and yours to set.
  int32_t input_count, output_count;
  uint32_t arena_bytes;  ///< How much of the arena is used.

  // Private.
  ew_model model;
  uint8_t* arena;
  uint32_t ports, steps;
  int32_t step_count;
} ew_interpreter;

typedef struct {
  void* data;  ///< Null if there is no such tensor.
  uint32_t bytes;
  int32_t type;  ///< TFLite's number: 0 for float32, 3 for uint8, 7 for int16, 9 for int8.
  int32_t rank;
  int32_t shape[6];
  float scale;  ///< 0 unless it is quantised.
  int32_t zero_point;
} ew_tensor;

/// Checks the whole model, and plans it in an arena that is aligned to 8 bytes. With an arena that is too small, or
/// null, the error says how large it must be. `error` may be null.
ew_status ew_interpreter_init(ew_interpreter* interpreter, const ew_model* model, void* arena, size_t arena_bytes,
                              ew_error* error);

/// A run uses up its inputs, and new inputs may overwrite the outputs.
ew_tensor ew_interpreter_input(const ew_interpreter* interpreter, int32_t index);
ew_tensor ew_interpreter_output(const ew_interpreter* interpreter, int32_t index);

/// Cannot fail: everything has been checked.
void ew_interpreter_invoke(const ew_interpreter* interpreter);
/// Returns recurrent state to zero, as ew_interpreter_init leaves it.
void ew_interpreter_reset(const ew_interpreter* interpreter);

#ifdef __cplusplus
}
#endif

#endif  // EDGEWISE_MICRO_INTERPRETER_INTERPRETER_H_
