// Operators of your own, such as one that hands a command stream to an NPU.
//
//     static int run_twice(ew_call* call) { ... ew_call_input(call, 0) ... return 0; }
//     static const ew_custom_operator kTwice = EW_CUSTOM_OPERATOR("Twice", NULL, NULL, run_twice, NULL);
//     static const ew_operator* const kOperators[] = {&kTwice.op, &ew_softmax_int8};
//
// Outputs have the shapes that the file declares. An input that nothing writes is working memory. If the file has an
// offline memory plan, its tensors lie where that says.
#ifndef EDGEWISE_MICRO_INTERPRETER_CUSTOM_H_
#define EDGEWISE_MICRO_INTERPRETER_CUSTOM_H_

#include "micro/interpreter/interpreter.h"

#ifdef __cplusplus
extern "C" {
#endif

/// One node of such an operator, during one callback.
typedef struct {
  void* context;  ///< The operator's.
  void* state;    ///< Yours to set. It starts as null, and lasts with the node.
  int32_t input_count, output_count;
  const uint8_t* options;  ///< The node's custom options.
  size_t option_bytes;

  // Private.
  const void* step;
  const struct ew_memory* memory;
} ew_call;

/// Returns 0 for success.
typedef int ew_callback(ew_call* call);

typedef struct {
  ew_operator op;
  ew_callback* start;  ///< May be null. Called once for each node, by ew_interpreter_init. It should check the tensors.
  ew_callback* reset;  ///< May be null. Called by ew_interpreter_reset.
  ew_callback* run;
  void* context;
} ew_custom_operator;

#define EW_CUSTOM_OPERATOR(name, start, reset, run, context) \
  { {name, 32, -1, 0, 3, ew_prepare_custom, ew_run_custom, ew_reset_custom, NULL}, start, reset, run, context }

/// Their data is null for one that the node does not have.
ew_tensor ew_call_input(const ew_call* call, int32_t index);
ew_tensor ew_call_output(const ew_call* call, int32_t index);

// For the macro.
void ew_prepare_custom(struct ew_node* node);
void ew_run_custom(const void* step, struct ew_memory* memory);
void ew_reset_custom(const void* step, struct ew_memory* memory);

#ifdef __cplusplus
}
#endif

#endif  // EDGEWISE_MICRO_INTERPRETER_CUSTOM_H_
