// For tools on the host, which want every node's verdict and not only the first failure.
#ifndef EDGEWISE_MICRO_INTERPRETER_HOST_H_
#define EDGEWISE_MICRO_INTERPRETER_HOST_H_

#include "micro/interpreter/interpreter.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  /// `op` is an index into the model's list, or -1. `type` is that of the node's first input.
  void (*visit)(void* context, int32_t node, int32_t op, int32_t type, ew_status status, const char* reason);
  void* context;
} ew_survey;

void ew_survey_model(const ew_model* model, const ew_survey* survey);

#ifdef __cplusplus
}
#endif

#endif  // EDGEWISE_MICRO_INTERPRETER_HOST_H_
