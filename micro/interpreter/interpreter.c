// The arena holds the tensors, then the place of each input and output, then a step for each node with its tables.
#define EW_NO_HELIUM 1
#include "micro/interpreter/interpreter.h"

#include "micro/interpreter/host.h"
#include "micro/interpreter/node.h"

typedef struct {
  uint32_t op;  ///< In the model's list.
  uint32_t next;
} step_header;

/// The index in the model's list, or -1.
static int32_t find_operator(const ew_model* model, int32_t code, int32_t type) {
  for (size_t i = 0; i < model->operator_count; ++i) {
    const ew_operator* op = model->operators[i];
    if (op->code == code && (op->type == EW_ANY_TYPE || op->type == type)) return (int32_t)i;
  }
  return -1;
}

/// Places the output, whether or not the node turns out to be supported.
static void enter_node(ew_node* node, int32_t position) {
  ew_reader* reader = node->reader;
  const ew_vector outputs = ew_vector_field(reader, node->table, EW_OPERATOR_OUTPUTS, 4);
  ew_planner_enter(node->planner, position, node->input.index);
  for (int32_t i = outputs.count - 1; i >= 0; --i) {
    ew_operand* output = &node->output;
    ew_read_operand(reader, ew_item(reader, outputs, i), output);
    ew_valid(node, output->index != -1 && output->place == EW_NOWHERE, "an output is missing, or constant");
    const int same = node->input.tensor.type == output->tensor.type && node->input.elements == output->elements;
    if (node->op != NULL && node->op->in_place && same)
      output->place = ew_planner_reuse(node->planner, node->input.index, output->index);
    if (output->place == EW_NOWHERE) output->place = ew_planner_add(node->planner, output->index, output->tensor.bytes);
  }
  ew_check(reader, node->op != NULL, EW_MISSING_OPERATOR, "it is not in the list of operators");
  ew_valid(node, outputs.count == 1, "it does not have one output");
}

/// Returns the index of the node's operator in the model's list, or -1.
static int32_t prepare_node(ew_node* node, const ew_model* model, int32_t position) {
  ew_reader* reader = node->reader;
  node->table = ew_table_item(reader, reader->operators, position);
  node->inputs = ew_vector_field(reader, node->table, EW_OPERATOR_INPUTS, 4);
  ew_read_operand(reader, node->inputs.count > 0 ? ew_item(reader, node->inputs, 0) : -1, &node->input);
  const int32_t index = find_operator(model, ew_operator_code(reader, node->table), node->input.tensor.type);
  node->op = index >= 0 ? model->operators[index] : NULL;
  enter_node(node, position);
  ew_node_input(node, 0, 1, &node->input);
  if (node->op == NULL || reader->status != EW_OK) return index;

  const int has_options =
      (int32_t)ew_field(reader, node->table, EW_OPERATOR_OPTIONS_TAG, 1, 0) == node->op->options_tag;
  node->options = has_options ? ew_table_field(reader, node->table, EW_OPERATOR_OPTIONS) : 0;
  ew_ref place;
  step_header* header = (step_header*)ew_node_table(node, sizeof(step_header), &place);
  node->op->prepare(node);
  if (header != NULL) {
    header->op = (uint32_t)index;
    header->next = node->end;
  }
  return index;
}

/// One pass over the model, with `capacity` bytes for its tensors. Returns the position of a node that failed, or -1.
static int32_t prepare_model(ew_node* node, const ew_model* model, uint32_t capacity, const ew_survey* survey) {
  ew_reader* reader = node->reader;
  ew_planner_start(node->planner, reader, capacity);
  ew_ref place;
  ew_ref* ports = (ew_ref*)ew_node_table(node, 4 * (reader->inputs.count + reader->outputs.count), &place);
  ew_operand* port = &node->input;
  for (int32_t i = 0; i < reader->inputs.count && reader->status == EW_OK; ++i) {
    ew_read_operand(reader, ew_item(reader, reader->inputs, i), port);
    ew_valid(node, port->index != -1 && port->place == EW_NOWHERE, "an input of the model is missing, or constant");
    place = ew_planner_add(node->planner, port->index, port->tensor.bytes);
    if (ports != NULL) *ports++ = place;
  }
  if (reader->status != EW_OK) return -1;
  for (int32_t position = 0; position < reader->operators.count; ++position) {
    const int32_t index = prepare_node(node, model, position);
    if (survey != NULL) {
      survey->visit(survey->context, position, index, node->input.tensor.type, reader->status, reader->reason);
      reader->status = EW_OK;
    }
    if (reader->status != EW_OK) return position;
  }
  node->inputs = reader->outputs;
  for (int32_t i = 0; i < reader->outputs.count && reader->status == EW_OK; ++i) {
    ew_node_input(node, i, 1, port);
    if (ports != NULL) *ports++ = port->place;
  }
  return -1;
}

static void append(ew_error* error, const char* text) {
  char* end = error->message;
  while (*end != '\0') ++end;
  while (*text != '\0' && end != error->message + sizeof(error->message) - 1) *end++ = *text++;
  *end = '\0';
}

static void append_number(ew_error* error, uint32_t number, const char* text) {
  char digits[11] = {0};
  char* first = digits + 10;
  do *--first = (char)('0' + number % 10);
  while ((number /= 10) != 0);
  append(error, first);
  append(error, text);
}

static void describe_failure(ew_error* error, const ew_node* node, size_t given) {
  error->message[0] = '\0';
  if (error->node >= 0) {
    append(error, "node ");
    append_number(error, (uint32_t)error->node, " (");
    if (node->op == NULL) {
      append(error, "builtin operator ");
      append_number(error, (uint32_t)ew_operator_code(node->reader, node->table), " on type ");
      append_number(error, (uint32_t)node->input.tensor.type, "");
    }
    append(error, node->op != NULL ? node->op->name : "");
    append(error, "): ");
  }
  if (error->status == EW_UNSUPPORTED) append(error, "unsupported: ");
  append(error, error->reason);
  if (error->status != EW_ARENA_TOO_SMALL) return;
  append(error, ": it has ");
  append_number(error, (uint32_t)given, " bytes, and the model needs ");
  append_number(error, error->arena_bytes, "");
}

/// Finds the least space, of a few tries, in which the tensors fit. Returns the capacity that leads to that plan.
static uint32_t choose_capacity(ew_node* node, const ew_model* model) {
  enum { kTries = 4 };
  const ew_planner* planner = node->planner;
  uint32_t best = 0, least = planner->extent, capacity = planner->peak;
  for (int32_t i = 0; i < kTries && capacity < least; ++i, capacity = planner->extent) {
    node->end = 0;
    prepare_model(node, model, capacity, NULL);
    if (planner->extent < least) {
      best = capacity;
      least = planner->extent;
    }
    if (planner->extent <= capacity) break;
  }
  node->planner->extent = least;
  return best;
}

ew_status ew_interpreter_init(ew_interpreter* interpreter, const ew_model* model, void* arena, size_t arena_bytes,
                              ew_error* error) {
  ew_reader reader;
  ew_planner planner;
  ew_node node;
  memset(interpreter, 0, sizeof(*interpreter));
  memset(&node, 0, sizeof(node));
  node.reader = &reader;
  node.planner = &planner;
  ew_open(&reader, model);
  const int32_t failed = prepare_model(&node, model, 0, NULL);
  uint32_t needed = 0;
  if (reader.status == EW_OK) {
    const uint32_t lasting = node.end, capacity = choose_capacity(&node, model), tensors = planner.extent;
    needed = (tensors + lasting + 7) & ~7U;
    if (arena == NULL) arena_bytes = 0;
    ew_check(&reader, arena != NULL && arena_bytes >= needed, EW_ARENA_TOO_SMALL, "the arena is too small");
    if (ew_check(&reader, (uintptr_t)arena % 8 == 0, EW_MISALIGNED, "the arena is not aligned to 8 bytes")) {
      node.arena = (uint8_t*)arena;
      node.end = tensors;
      prepare_model(&node, model, capacity, NULL);
      const ew_interpreter ready = {NULL,
                                    reader.inputs.count,
                                    reader.outputs.count,
                                    needed,
                                    *model,
                                    node.arena,
                                    tensors,
                                    tensors + 4 * (uint32_t)(reader.inputs.count + reader.outputs.count),
                                    reader.operators.count};
      if (reader.status == EW_OK) *interpreter = ready;
      ew_interpreter_reset(interpreter);
    }
  }
  const ew_status status = reader.status;
  if (error == NULL) return status;
  error->status = status;
  error->node = failed;
  error->arena_bytes = needed;
  error->reason = status == EW_OK ? "" : reader.reason;
  describe_failure(error, &node, arena_bytes);
  return status;
}

void ew_survey_model(const ew_model* model, const ew_survey* survey) {
  ew_reader reader;
  ew_planner planner;
  ew_node node;
  memset(&node, 0, sizeof(node));
  node.reader = &reader;
  node.planner = &planner;
  ew_open(&reader, model);
  prepare_model(&node, model, 0, survey);
}

static ew_tensor port_at(const ew_interpreter* interpreter, int is_output, int32_t index) {
  ew_reader reader;
  ew_operand operand;
  ew_open(&reader, &interpreter->model);
  const int exists = index >= 0 && index < (is_output ? interpreter->output_count : interpreter->input_count);
  ew_read_operand(&reader, exists ? ew_item(&reader, is_output ? reader.outputs : reader.inputs, index) : -1, &operand);
  if (exists) {
    const ew_memory memory = {interpreter->arena, reader.data};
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

static void visit_steps(const ew_interpreter* interpreter, int resets) {
  const ew_memory memory = {interpreter->arena, (const uint8_t*)interpreter->model.data};
  const ew_profiler* profiler = resets ? NULL : interpreter->profiler;
  uint32_t place = interpreter->steps;
  for (int32_t i = 0; i < interpreter->step_count; ++i) {
    const step_header* header = (const step_header*)ew_at(&memory, place);
    const ew_operator* op = interpreter->model.operators[header->op];
    if (profiler != NULL && profiler->begin != NULL) profiler->begin(profiler->context, i, op->name);
    if (!resets || op->reset != NULL) (resets ? op->reset : op->run)(header + 1, &memory);
    if (profiler != NULL && profiler->end != NULL) profiler->end(profiler->context, i, op->name);
    place = header->next;
  }
}

void ew_interpreter_invoke(const ew_interpreter* interpreter) { visit_steps(interpreter, 0); }
void ew_interpreter_reset(const ew_interpreter* interpreter) { visit_steps(interpreter, 1); }
