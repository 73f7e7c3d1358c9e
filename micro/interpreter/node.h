// What an operator of the interpreter is, and what it prepares with.
//
// Preparing checks all that the kernel relies on, and fills a step in the arena. The interpreter first prepares every
// node without an arena, to learn the size; steps hold no pointers, so that size is the same on every machine.
#ifndef EDGEWISE_MICRO_INTERPRETER_NODE_H_
#define EDGEWISE_MICRO_INTERPRETER_NODE_H_

#include "micro/interpreter/host.h"
#include "micro/interpreter/planner.h"
#include "micro/kernels/walk.h"
#include "micro/kernels/window.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { EW_ANY_TYPE = -1, EW_WIDE_INTEGERS = -2, EW_LARGEST_STEP = 320 };

/// An operator's `placing`.
enum {
  EW_APART,
  EW_IN_PLACE,         ///< The output may lie on a first input whose elements have its size and number.
  EW_SEVERAL_OUTPUTS,  ///< Each apart.
  EW_OWN_PLACES,       ///< It may have any inputs and outputs, and places those outputs itself.
};

/// `prepare` takes its step with ew_node_step or ew_node_keep before any table. `run` and `reset` may be null.
#define EW_OPERATOR(symbol, code, name, type, options_tag, placing, prepare, run, reset, detail) \
  const ew_operator symbol = {name, code, type, options_tag, placing, prepare, run, reset, detail};

/// One pass over the model.
typedef struct {
  const ew_model* model;
  const ew_survey* survey;  ///< May be null.
  ew_reader reader;
  ew_planner planner;
  uint8_t* arena;  ///< Null while only the size is wanted.
  uint32_t end;    ///< Of the steps and tables so far.
  int32_t node_count;
  uint32_t entered, entered_twice;  ///< A bit for each graph, by its number's lowest five bits.
  int has_custom;
  ew_verdict failed;  ///< Its node is -1 until one has.
  uint32_t failed_table;
  uint64_t spare_step[EW_LARGEST_STEP / 8];
} ew_pass;

typedef struct ew_node {
  ew_pass* pass;
  ew_reader* reader;
  ew_planner* planner;
  const ew_operator* op;
  uint32_t table, options;
  ew_vector inputs, outputs;
  ew_operand input, output;  ///< The first of each, unless the operator has EW_OWN_PLACES.
} ew_node;

/// One run.
typedef struct ew_memory {
  uint8_t* arena;
  const uint8_t* file;
  const ew_model* model;
  const ew_operator* op;  ///< The one that is running.
  ew_status status;
  int starts;  ///< This is the reset that ends ew_interpreter_init.
} ew_memory;

EW_INLINE void ew_require(ew_memory* memory, int is_in_range) {
  if (!is_in_range) memory->status = EW_OUT_OF_RANGE;
}

EW_INLINE void* ew_at(const ew_memory* memory, ew_ref place) {
  if (place == EW_NOWHERE) return NULL;
  return place & EW_IN_MODEL ? (void*)(uintptr_t)(memory->file + (place - EW_IN_MODEL)) : memory->arena + place;
}

EW_INLINE int ew_is_constant(const ew_operand* operand) {
  return operand->place != EW_NOWHERE && (operand->place & EW_IN_MODEL) != 0;
}

/// The length of the last axis.
EW_INLINE int32_t ew_depth(const ew_operand* operand) {
  return operand->tensor.shape[ew_max(operand->tensor.rank - 1, 0)];
}

/// The number of elements in the axes from `first` to before `end`.
int32_t ew_elements_between(const ew_tensor* tensor, int32_t first, int32_t end);

/// Of a step that ends in this walk, without the axes that the walk does not use.
EW_INLINE size_t ew_size_with_walk(size_t bytes, const ew_walk* walk) {
  return bytes - (size_t)(EW_MAX_AXES - ew_max(walk->rank, 1)) * sizeof(ew_walk_axis);
}

/// These record a failure unless the condition holds, and are true while there has been none.
int ew_valid(ew_node* node, int condition, const char* reason);
int ew_supported(ew_node* node, int condition, const char* reason);
/// The same for the shapes and the types of a node's operands.
int ew_shapes_fit(ew_node* node, int condition);
int ew_types_fit(ew_node* node, int condition);

/// Zeroed. Without an arena it is a spare one.
void* ew_node_step(ew_node* node, size_t bytes);
/// A copy of these bytes, as the step.
void ew_node_keep(ew_node* node, const void* step, size_t bytes);
/// Memory that lasts. Gives its address, or null without an arena or after a failure.
void* ew_node_table(ew_node* node, int32_t bytes, ew_ref* place);
/// The same for state that belongs to this node alone.
void ew_node_state(ew_node* node, int32_t bytes, ew_ref* place);
/// Memory for the time that the node runs.
ew_ref ew_node_scratch(ew_node* node, int32_t bytes);

/// An omitted input has the index -1; one that is `needed` is then a failure.
void ew_node_input(ew_node* node, int32_t position, int needed, ew_operand* operand);
void ew_node_output(ew_node* node, int32_t position, ew_operand* operand);
/// An element of a constant of int32 or int64.
int32_t ew_node_integer(ew_node* node, const ew_operand* constant, int32_t index);
/// One that may count from the end. 0 after a failure.
int32_t ew_node_axis(ew_node* node, int32_t axis, int32_t rank);
int32_t ew_option(ew_node* node, int32_t slot, uint32_t size, int32_t otherwise);
float ew_real_option(ew_node* node, int32_t slot);
/// A number in a custom operator's options, whose key ends at a space. Without `otherwise` it must be there.
double ew_custom_option(ew_node* node, const char* key, const double* otherwise);
int32_t ew_custom_integer(ew_node* node, const char* key, const double* otherwise);

/// Requires one positive scale of an operand of up to 16 bits.
ew_format ew_format_of(ew_node* node, const ew_operand* operand);
/// For any operand. Integers without one scale, and those of over 16 bits, count as they are stored.
ew_format ew_any_format(ew_node* node, const ew_operand* operand);
int ew_is_quantized(const ew_operand* operand);
/// The real bounds of one of the schema's fused activations, which also narrow the range of an integer format.
void ew_activate(ew_node* node, int32_t activation, ew_format* format, float* bounds);
/// As Rescale::of on the host.
ew_factor ew_factor_of(double factor);
/// Adds an axis to a walk.
void ew_node_walk(ew_node* node, ew_walk* walk, int32_t length, int32_t a, int32_t b);
/// Over the output's axes but its last `inner`, with the strides of two operands that broadcast to them.
void ew_broadcast_walk(ew_node* node, const ew_tensor* a, const ew_tensor* b, int32_t inner, ew_walk* walk);
/// The window over the first input, from its padding and strides, which lead the options. Checks the output's shape.
ew_window ew_window_of(ew_node* node, int32_t height, int32_t width, int32_t dilation_y, int32_t dilation_x);

#ifdef __cplusplus
}
#endif

#endif  // EDGEWISE_MICRO_INTERPRETER_NODE_H_
