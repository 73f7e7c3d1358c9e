// The arena holds the tensors, then the place of each input and output, then a step for each node with its tables.
#define EW_NO_HELIUM 1
#include "micro/interpreter/interpreter.h"

#include "micro/interpreter/graph.h"

/// One pass over the model. What lasts starts at `end`.
static ew_steps prepare_model(ew_pass* pass, ew_layout layout, uint32_t end) {
  ew_reader* reader = &pass->reader;
  ew_planner_start(&pass->planner, reader, layout);
  pass->node_count = 0;
  pass->entered = pass->entered_twice = 0;
  pass->end = end + 4 * (uint32_t)ew_min(reader->inputs.count + reader->outputs.count, EW_MAX_BYTES / 4);
  ew_ref* ports = pass->arena != NULL ? (ew_ref*)(void*)(pass->arena + end) : NULL;
  ew_operand port;
  for (int32_t i = 0; i < reader->inputs.count && reader->status == EW_OK; ++i) {
    ew_read_operand(reader, ew_item(reader, reader->inputs, i), &port);
    ew_check(reader, port.index != -1 && port.place == EW_NOWHERE && port.codes.count == 0 && port.tensor.bytes > 0,
             EW_INVALID_MODEL, "an input of the model is missing, or constant");
    port.place = ew_planner_add(&pass->planner, port.index, port.tensor.bytes);
    if (ports != NULL) *ports++ = port.place;
  }
  const ew_steps steps = ew_prepare_nodes(pass);
  for (int32_t i = 0; i < reader->outputs.count && reader->status == EW_OK; ++i) {
    ew_graph_output(pass, i, &port);
    if (ports != NULL) *ports++ = port.place;
  }
  return steps;
}

/// The bytes that the file's plan covers.
static uint32_t planned_extent(ew_reader* reader) {
  uint32_t extent = 0;
  for (int32_t i = 0; i < reader->tensors.count; ++i) {
    const int32_t offset = ew_item(reader, reader->offsets, i);
    if (offset < 0) continue;
    ew_operand operand;
    ew_read_operand(reader, i, &operand);
    ew_check(reader, offset <= EW_MAX_BYTES && offset % operand.element_size == 0, EW_INVALID_MODEL,
             "its memory plan puts a tensor out of bounds, or misaligns it");
    if (operand.place == EW_NOWHERE) extent = (uint32_t)ew_max((int32_t)extent, offset + (int32_t)operand.tensor.bytes);
  }
  return (extent + 7) & ~7U;
}

typedef struct {
  ew_layout layout;
  uint32_t tensor_bytes, lasting_bytes;
} arena_plan;

static arena_plan try_layout(ew_pass* pass, uint32_t capacity, int is_offline) {
  const ew_layout layout = {capacity, is_offline};
  prepare_model(pass, layout, 0);
  // In the last pass, the planner works where the tensors will be.
  const uint32_t blocks = pass->planner.most > EW_OWN_BLOCKS ? (uint32_t)pass->planner.most * sizeof(ew_block) : 0;
  const arena_plan plan = {layout, ((blocks > pass->planner.extent ? blocks : pass->planner.extent) + 7) & ~7U,
                           pass->end};
  return plan;
}

/// The smallest of a few tries. A custom operator may rely on the file's plan, as an NPU's commands do.
static arena_plan choose_plan(ew_pass* pass) {
  enum { kTries = 4 };
  ew_reader* reader = &pass->reader;
  const ew_planner* planner = &pass->planner;
  arena_plan best = try_layout(pass, 0, 0);
  uint32_t capacity = planner->peak;
  for (int32_t i = 0; i < kTries && capacity < best.tensor_bytes && reader->status == EW_OK; ++i) {
    const arena_plan plan = try_layout(pass, capacity, 0);
    if (plan.tensor_bytes < best.tensor_bytes) best = plan;
    if (planner->extent <= capacity) break;
    capacity = planner->extent;
  }
  if (reader->offsets.count == 0 || reader->status != EW_OK) return best;
  const arena_plan plan = try_layout(pass, planned_extent(reader), 1);
  return pass->has_custom || (!planner->overlaps && plan.tensor_bytes < best.tensor_bytes) ? plan : best;
}

static void append_bytes(ew_error* error, const char* text, size_t length) {
  const size_t used = strlen(error->message), room = sizeof(error->message) - 1 - used;
  if (length > room) length = room;
  memcpy(error->message + used, text, length);
  error->message[used + length] = '\0';
}

static void append(ew_error* error, const char* text) { append_bytes(error, text, strlen(text)); }

static void append_number(ew_error* error, const char* before, uint32_t number) {
  char digits[11] = {0};
  char* first = digits + 10;
  do *--first = (char)('0' + number % 10);
  while ((number /= 10) != 0);
  append(error, before);
  append(error, first);
}

static void describe_node(ew_error* error, ew_pass* pass) {
  const ew_verdict* failed = &pass->failed;
  ew_vector name;
  const int32_t code = ew_operator_code(&pass->reader, pass->failed_table, &name);
  append_number(error, "node ", (uint32_t)failed->node);
  if (failed->graph != 0) append_number(error, " of graph ", (uint32_t)failed->graph);
  append(error, " (");
  if (failed->op >= 0) {
    append(error, pass->model->operators[failed->op]->name);
  } else {
    if (code == EW_CUSTOM) append_bytes(error, (const char*)pass->reader.data + name.start, (size_t)name.count);
    if (code != EW_CUSTOM) append_number(error, "builtin operator ", (uint32_t)code);
    append_number(error, " on type ", (uint32_t)failed->type);
  }
  append(error, "): ");
}

static ew_status report(ew_pass* pass, uint32_t needed, size_t given, ew_error* error) {
  const ew_status status = pass->reader.status;
  if (error == NULL) return status;
  error->status = status;
  error->node = status == EW_ARENA_TOO_SMALL ? -1 : pass->failed.node;
  error->arena_bytes = needed;
  error->reason = status == EW_OK ? "" : pass->reader.reason;
  error->message[0] = '\0';
  if (error->node >= 0) describe_node(error, pass);
  if (status == EW_UNSUPPORTED) append(error, "unsupported: ");
  append(error, error->reason);
  if (status == EW_ARENA_TOO_SMALL && needed > 0) {
    append_number(error, ": it has ", (uint32_t)given);
    append_number(error, " bytes, and the model needs ", needed);
  }
  return status;
}

static void start_passes(ew_pass* pass, const ew_model* model, void* workspace, size_t workspace_bytes) {
  pass->model = model;
  pass->survey = NULL;
  pass->arena = NULL;
  pass->has_custom = 0;
  pass->failed.node = -1;
  pass->planner.workspace = workspace;
  pass->planner.workspace_bytes = workspace != NULL && (uintptr_t)workspace % 4 == 0 ? workspace_bytes : 0;
  ew_open(&pass->reader, model);
  ew_read_metadata(&pass->reader);
}

/// 0 after a failure.
static uint32_t size_of_arena(const ew_pass* pass, const arena_plan* plan) {
  return pass->reader.status == EW_OK ? (plan->tensor_bytes + plan->lasting_bytes + 7) & ~7U : 0;
}

static ew_status visit(const ew_interpreter* interpreter, int resets, int starts) {
  ew_memory memory = {
      interpreter->arena, (const uint8_t*)interpreter->model.data, &interpreter->model, NULL, EW_OK, starts};
  const ew_steps steps = {interpreter->steps, interpreter->end};
  if (resets) {
    ew_reset_steps(&memory, steps);
  } else {
    ew_run_steps(&memory, steps, interpreter->profiler);
  }
  return memory.status;
}

ew_status ew_interpreter_init(ew_interpreter* interpreter, const ew_model* model, void* arena, size_t arena_bytes,
                              ew_error* error) {
  ew_pass pass;
  ew_reader* reader = &pass.reader;
  memset(interpreter, 0, sizeof(*interpreter));
  if (arena == NULL) arena_bytes = 0;
  start_passes(&pass, model, arena, arena_bytes);
  const arena_plan plan = choose_plan(&pass);
  const uint32_t needed = size_of_arena(&pass, &plan);
  ew_check(reader, arena != NULL && arena_bytes >= needed, EW_ARENA_TOO_SMALL, "the arena is too small");
  if (ew_check(reader, (uintptr_t)arena % 8 == 0, EW_MISALIGNED, "the arena is not aligned to 8 bytes")) {
    pass.arena = (uint8_t*)arena;
    const ew_steps steps = prepare_model(&pass, plan.layout, plan.tensor_bytes);
    const ew_interpreter ready = {NULL,       reader->inputs.count, reader->outputs.count, needed,   *model,
                                  pass.arena, plan.tensor_bytes,    steps.first,           steps.end};
    const ew_status started = reader->status == EW_OK ? visit(&ready, 1, 1) : reader->status;
    if (ew_check(reader, started == EW_OK, started, "an operator failed to start")) *interpreter = ready;
  }
  return report(&pass, needed, arena_bytes, error);
}

ew_status ew_measure_model(const ew_model* model, void* workspace, size_t workspace_bytes, ew_error* error) {
  ew_pass pass;
  start_passes(&pass, model, workspace, workspace_bytes);
  const arena_plan plan = choose_plan(&pass);
  return report(&pass, size_of_arena(&pass, &plan), 0, error);
}

void ew_survey_model(const ew_model* model, const ew_survey* survey, void* workspace, size_t workspace_bytes) {
  ew_pass pass;
  start_passes(&pass, model, workspace, workspace_bytes);
  pass.survey = survey;
  try_layout(&pass, 0, 0);
}

static ew_tensor port_at(const ew_interpreter* interpreter, int is_output, int32_t index) {
  ew_reader reader;
  ew_operand operand;
  ew_open(&reader, &interpreter->model);
  const int exists = index >= 0 && index < (is_output ? interpreter->output_count : interpreter->input_count);
  ew_read_operand(&reader, exists ? ew_item(&reader, is_output ? reader.outputs : reader.inputs, index) : -1, &operand);
  if (exists) {
    const ew_memory memory = {interpreter->arena, reader.data, NULL, NULL, EW_OK, 0};
    const ew_ref* ports = (const ew_ref*)ew_at(&memory, interpreter->ports);
    operand.tensor.data = ew_at(&memory, ports[index + (is_output ? interpreter->input_count : 0)]);
  }
  return operand.tensor;
}

ew_tensor ew_interpreter_input(const ew_interpreter* interpreter, int32_t index) {
  return port_at(interpreter, 0, index);
}
ew_tensor ew_interpreter_output(const ew_interpreter* interpreter, int32_t index) {
  return port_at(interpreter, 1, index);
}

ew_status ew_interpreter_invoke(const ew_interpreter* interpreter) { return visit(interpreter, 0, 0); }
void ew_interpreter_reset(const ew_interpreter* interpreter) { visit(interpreter, 1, 0); }
