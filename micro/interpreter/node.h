// What an operator of the interpreter is, and what it prepares with.
//
// Preparing checks all that the kernel relies on, and fills a step in the arena. The interpreter first prepares every
// node without an arena, to learn the size; steps hold no pointers, so that size is the same on every machine.
#ifndef EDGEWISE_MICRO_INTERPRETER_NODE_H_
#define EDGEWISE_MICRO_INTERPRETER_NODE_H_

#include "micro/interpreter/planner.h"
#include "micro/kernels/window.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { EW_ANY_TYPE = -1, EW_LARGEST_STEP = 320 };

typedef struct {
  ew_reader* reader;
  ew_planner* planner;
  const ew_operator* op;
  uint32_t table, options;
  ew_vector inputs;
  ew_operand input;  ///< The first.
  ew_operand output;
  uint8_t* arena;  ///< Null while only the size is wanted.
  uint32_t end;    ///< Of the steps and tables so far.
  uint64_t spare_step[EW_LARGEST_STEP / 8];
} ew_node;

typedef struct {
  uint8_t* arena;
  const uint8_t* model;
} ew_memory;

struct ew_operator {
  int32_t code;  ///< The schema's BuiltinOperator.
  const char* name;
  int32_t type;         ///< Of its first input.
  int32_t options_tag;  ///< The schema's BuiltinOptions.
  int32_t in_place;     ///< The output may lie on a first input of its own type and size.
  /// Takes its step with ew_node_step before any table.
  void (*prepare)(ew_node* node);
  void (*run)(const void* step, const ew_memory* memory);
  void (*reset)(const void* step, const ew_memory* memory);  ///< May be null.
};

EW_INLINE void* ew_at(const ew_memory* memory, ew_ref place) {
  if (place == EW_NOWHERE) return NULL;
  return place & EW_IN_MODEL ? (void*)(uintptr_t)(memory->model + (place - EW_IN_MODEL)) : memory->arena + place;
}

EW_INLINE int ew_is_constant(const ew_operand* operand) {
  return operand->place != EW_NOWHERE && (operand->place & EW_IN_MODEL) != 0;
}

/// The length of the last axis.
EW_INLINE int32_t ew_depth(const ew_operand* operand) {
  return operand->tensor.shape[ew_max(operand->tensor.rank - 1, 0)];
}

/// These record a failure unless the condition holds, and are true while there has been none.
int ew_valid(ew_node* node, int condition, const char* reason);
int ew_supported(ew_node* node, int condition, const char* reason);
/// The same for the shapes of a node's operands.
int ew_shapes_fit(ew_node* node, int condition);

/// Zeroed. Without an arena it is a spare one.
void* ew_node_step(ew_node* node, size_t bytes);
/// Memory that lasts. Gives its address, or null without an arena or after a failure.
void* ew_node_table(ew_node* node, int32_t bytes, ew_ref* place);
/// Memory for the time that the node runs.
ew_ref ew_node_scratch(ew_node* node, int32_t bytes);

/// An omitted input has the index -1; one that is `needed` is then a failure.
void ew_node_input(ew_node* node, int32_t position, int needed, ew_operand* operand);
/// An element of a constant of int32.
int32_t ew_node_integer(ew_node* node, const ew_operand* constant, int32_t index);
int32_t ew_option(ew_node* node, int32_t slot, uint32_t size, int32_t otherwise);
float ew_real_option(ew_node* node, int32_t slot);

/// Requires one positive scale of an operand of up to 16 bits.
ew_format ew_format_of(ew_node* node, const ew_operand* operand);
/// The real bounds of one of the schema's fused activations, which also narrow the range of an integer format.
void ew_activate(ew_node* node, int32_t activation, ew_format* format, float* bounds);
/// As Rescale::of on the host.
ew_factor ew_factor_of(double factor);
/// The window over the first input, from its padding and strides, which lead the options. Checks the output's shape.
ew_window ew_window_of(ew_node* node, int32_t height, int32_t width, int32_t dilation_y, int32_t dilation_x);

#ifdef __cplusplus
}
#endif

#endif  // EDGEWISE_MICRO_INTERPRETER_NODE_H_
