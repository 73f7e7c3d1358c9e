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

#include "micro/interpreter/operators.h"

#ifdef __cplusplus
extern "C" {
#endif

struct ew_node;
struct ew_memory;

/// Its fields are private. custom.h makes operators of your own.
typedef struct ew_operator {
  const char* name;     ///< TFLite's, or the custom code.
  uint8_t code;         ///< The schema's BuiltinOperator.
  int8_t type;          ///< Of its first input.
  uint8_t options_tag;  ///< The schema's BuiltinOptions.
  uint8_t placing;      ///< Of its outputs.
  void (*prepare)(struct ew_node* node);
  void (*run)(const void* step, struct ew_memory* memory);
  void (*reset)(const void* step, struct ew_memory* memory);
  const void* detail;  ///< For functions that several operators share.
} ew_operator;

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
  EW_OUT_OF_RANGE,   ///< In a run: an index, a divisor of zero, or a code that no table has.
  EW_CUSTOM_FAILED,  ///< One of your own operators said so.
  EW_WAITING,        ///< A run ended early, at a CIRCULAR_BUFFER that needs more frames.
} ew_status;

typedef struct {
  ew_status status;
  int32_t node;          ///< The position in its graph of the operator at fault, or -1.
  uint32_t arena_bytes;  ///< The whole size that the model needs, once that is known.
  const char* reason;
  char message[120];  ///< The reason, with the operator or the sizes.
} ew_error;

/// Called around each operator of the main graph. `name` is as in TFLite, such as "CONV_2D".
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
  uint32_t ports, steps, end;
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
///
/// A model with over 48 tensors alive at once is planned in the arena itself, and so needs one to be measured.
ew_status ew_interpreter_init(ew_interpreter* interpreter, const ew_model* model, void* arena, size_t arena_bytes,
                              ew_error* error);

/// A run uses up its inputs, and new inputs may overwrite the outputs.
ew_tensor ew_interpreter_input(const ew_interpreter* interpreter, int32_t index);
ew_tensor ew_interpreter_output(const ew_interpreter* interpreter, int32_t index);

/// Only values can make it fail, and it then stops at that operator. All else has been checked.
ew_status ew_interpreter_invoke(const ew_interpreter* interpreter);
/// Returns all state to what ew_interpreter_init leaves.
void ew_interpreter_reset(const ew_interpreter* interpreter);

#ifdef __cplusplus
}
#endif

#endif  // EDGEWISE_MICRO_INTERPRETER_INTERPRETER_H_
