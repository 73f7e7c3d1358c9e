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

enum { EW_OWN_BLOCKS = 48, EW_SCRATCH = -1 };

typedef struct {
  int32_t tensor;  ///< Or EW_SCRATCH. For a resource variable, the position of its name.
  int32_t last_node;
  ew_ref place;
  uint32_t bytes;
  int16_t depth;  ///< How deep its graph is nested; -1 for a resource variable.
  int16_t holds;  ///< It keeps others out of its bytes, rather than only naming a place.
} ew_block;

/// One way to place the tensors.
typedef struct {
  uint32_t capacity;  ///< The space to aim for. With 0, everything goes as low as it can.
  int is_offline;     ///< Tensors go where the file says, which is within the capacity.
} ew_layout;

typedef struct {
  ew_reader* reader;
  ew_layout layout;
  uint32_t extent;  ///< The space that has been used, which may be more than the capacity.
  uint32_t peak;    ///< The most that has been alive at once.
  int overlaps;     ///< The file's plan lays tensors over one another.
  int32_t depth, node;
  int high;  ///< The end of the space that this node's blocks go to.
  int32_t count, most;
  ew_block* blocks;  ///< Those that hold are in order from the lowest.
  /// Where the blocks move if there are too many for `own_blocks`.
  void* workspace;
  size_t workspace_bytes;
  ew_block own_blocks[EW_OWN_BLOCKS];
} ew_planner;

/// Leaves the workspace as it is.
void ew_planner_start(ew_planner* planner, ew_reader* reader, ew_layout layout);
/// Drops what is dead by then. `input` is the node's first tensor.
void ew_planner_enter(ew_planner* planner, int32_t node, int32_t input);
/// Returns from a nested graph to this node of the one around it.
void ew_planner_leave(ew_planner* planner, int32_t node);

/// For a tensor from now to its last reader.
ew_ref ew_planner_add(ew_planner* planner, int32_t tensor, uint32_t bytes);
/// For a tensor, or EW_SCRATCH, while this node runs.
ew_ref ew_planner_lend(ew_planner* planner, int32_t tensor, uint32_t bytes);
/// Hands a tensor's block on to another of its size, if this node is its last reader. Else gives EW_NOWHERE.
ew_ref ew_planner_reuse(ew_planner* planner, int32_t old_tensor, int32_t tensor);
/// Says where a tensor is that needs no room of its own. Null after a failure.
ew_block* ew_planner_name(ew_planner* planner, int32_t tensor, ew_ref place);
/// EW_NOWHERE unless it is alive.
ew_ref ew_planner_find(ew_planner* planner, int32_t tensor);
/// Where the file's plan puts a tensor, if that is being followed. Else EW_NOWHERE.
ew_ref ew_planned_place(const ew_planner* planner, int32_t tensor);

#ifdef __cplusplus
}
#endif

#endif  // EDGEWISE_MICRO_INTERPRETER_PLANNER_H_
