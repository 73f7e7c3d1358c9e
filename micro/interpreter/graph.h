// Turning a graph's nodes into steps, and running those. A nested graph's steps lie inside those of its caller.
#ifndef EDGEWISE_MICRO_INTERPRETER_GRAPH_H_
#define EDGEWISE_MICRO_INTERPRETER_GRAPH_H_

#include "micro/interpreter/node.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  uint32_t first, end;
} ew_steps;

/// For the graph that the reader is in, whose inputs the planner knows. Stops at the first failure.
ew_steps ew_prepare_nodes(ew_pass* pass);
/// The place of one of that graph's outputs, once its nodes are prepared.
void ew_graph_output(ew_pass* pass, int32_t index, ew_operand* operand);

/// Both stop once `memory` has a failure.
void ew_run_steps(ew_memory* memory, ew_steps steps, const ew_profiler* profiler);
void ew_reset_steps(ew_memory* memory, ew_steps steps);

#ifdef __cplusplus
}
#endif

#endif  // EDGEWISE_MICRO_INTERPRETER_GRAPH_H_
