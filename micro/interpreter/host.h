// For tools on the host, which want every node's verdict and not only the first failure.
#ifndef EDGEWISE_MICRO_INTERPRETER_HOST_H_
#define EDGEWISE_MICRO_INTERPRETER_HOST_H_

#include "micro/interpreter/interpreter.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  int32_t graph, node;
  int32_t op;    ///< An index into the model's list, or -1.
  int32_t type;  ///< Of the node's first input.
  ew_status status;
  const char* reason;
} ew_verdict;

typedef struct {
  void (*visit)(void* context, const ew_verdict* verdict);
  void* context;
} ew_survey;

/// The workspace stands in for an arena, for a model that is planned in one.
void ew_survey_model(const ew_model* model, const ew_survey* survey, void* workspace, size_t workspace_bytes);
/// As ew_interpreter_init, but only plans. Without a failure, the error has the arena's size.
ew_status ew_measure_model(const ew_model* model, void* workspace, size_t workspace_bytes, ew_error* error);

#ifdef __cplusplus
}
#endif

#endif  // EDGEWISE_MICRO_INTERPRETER_HOST_H_
