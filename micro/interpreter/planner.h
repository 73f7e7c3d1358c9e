// Placing tensors in the arena, in the order in which they are written.
//
// It keeps only the tensors that are alive, on the stack, so it can size an arena without having one. Each goes to the
// end of the space that is further from the node's input, which leaves a chain of layers no gaps.
#ifndef EDGEWISE_MICRO_INTERPRETER_PLANNER_H_
#define EDGEWISE_MICRO_INTERPRETER_PLANNER_H_

#include "micro/interpreter/reader.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { EW_MOST_ALIVE = 48 };

typedef struct {
  int32_t tensor;  ///< -1 for scratch.
  int32_t last_node;
  uint32_t start, end;
} ew_block;

typedef struct {
  ew_reader* reader;
  uint32_t capacity;  ///< The space to aim for. With 0, everything goes as low as it can.
  uint32_t extent;    ///< The space that has been used, which may be more.
  uint32_t peak;      ///< The most that has been alive at once.
  int32_t node;
  int high;  ///< The end of the space that this node's blocks go to.
  int32_t count;
  ew_block blocks[EW_MOST_ALIVE];  ///< From the lowest.
} ew_planner;

void ew_planner_start(ew_planner* planner, ew_reader* reader, uint32_t capacity);
/// Drops what is dead by then. `input` is the node's first tensor.
void ew_planner_enter(ew_planner* planner, int32_t node, int32_t input);

ew_ref ew_planner_add(ew_planner* planner, int32_t tensor, uint32_t bytes);
/// Hands a tensor's block on to another of its size, if this node is its last reader. Else gives EW_NOWHERE.
ew_ref ew_planner_reuse(ew_planner* planner, int32_t old_tensor, int32_t tensor);
/// EW_NOWHERE unless it is alive.
ew_ref ew_planner_find(ew_planner* planner, int32_t tensor);

#ifdef __cplusplus
}
#endif

#endif  // EDGEWISE_MICRO_INTERPRETER_PLANNER_H_
