#define EW_NO_HELIUM 1
#include "micro/interpreter/custom.h"

#include "micro/interpreter/node.h"

typedef char macro_agrees[EW_CUSTOM == 32 && EW_ANY_TYPE == -1 && EW_OWN_PLACES == 3 ? 1 : -1];

/// Tensors' descriptions stay in the file.
typedef struct {
  int32_t graph;
  ew_vector inputs, outputs, options;
  ew_ref places;  ///< Of the inputs, and then of the outputs.
  ew_ref state;
} custom_step;

static ew_ref place_input(ew_node* node, int32_t tensor) {
  ew_operand input;
  ew_read_operand(node->reader, tensor, &input);
  if (tensor == -1 || input.place != EW_NOWHERE) return input.place;
  ew_ref place = ew_planner_find(node->planner, tensor);
  if (place == EW_NOWHERE) place = ew_planned_place(node->planner, tensor);
  ew_supported(node, place != EW_NOWHERE || !input.is_variable, "it reads a variable");
  return place != EW_NOWHERE ? place : ew_planner_lend(node->planner, tensor, input.tensor.bytes);
}

void ew_prepare_custom(ew_node* node) {
  ew_reader* reader = node->reader;
  custom_step* step = (custom_step*)ew_node_step(node, sizeof(custom_step));
  step->graph = reader->graph;
  step->inputs = node->inputs;
  step->outputs = node->outputs;
  step->options = ew_vector_field(reader, node->table, EW_OPERATOR_CUSTOM_OPTIONS, 1);
  node->pass->has_custom = 1;
  ew_node_state(node, 8, &step->state);
  const int32_t inputs = node->inputs.count, count = ew_min(inputs + node->outputs.count, EW_MAX_BYTES / 2);
  ew_ref* places = (ew_ref*)ew_node_table(node, 4 * count, &step->places);
  for (int32_t i = count - 1; i >= 0 && reader->status == EW_OK; --i) {
    ew_ref place;
    if (i < inputs) {
      place = place_input(node, ew_item(reader, node->inputs, i));
    } else {
      ew_read_operand(reader, ew_item(reader, node->outputs, i - inputs), &node->output);
      place = ew_planner_add(node->planner, node->output.index, node->output.tensor.bytes);
    }
    if (places != NULL) places[i] = place;
  }
}

static void call_back(const custom_step* step, ew_memory* memory, ew_callback* callback) {
  if (callback == NULL) return;
  ew_call call = {((const ew_custom_operator*)(const void*)memory->op)->context,
                  NULL,
                  step->inputs.count,
                  step->outputs.count,
                  step->options.count > 0 ? memory->file + step->options.start : NULL,
                  (size_t)step->options.count,
                  step,
                  memory};
  memcpy((void*)&call.state, ew_at(memory, step->state), sizeof(call.state));
  if (callback(&call) != 0) memory->status = EW_CUSTOM_FAILED;
  memcpy(ew_at(memory, step->state), (const void*)&call.state, sizeof(call.state));
}

void ew_run_custom(const void* step, ew_memory* memory) {
  call_back((const custom_step*)step, memory, ((const ew_custom_operator*)(const void*)memory->op)->run);
}

void ew_reset_custom(const void* step, ew_memory* memory) {
  const ew_custom_operator* custom = (const ew_custom_operator*)(const void*)memory->op;
  if (memory->starts) memset(ew_at(memory, ((const custom_step*)step)->state), 0, 8);
  call_back((const custom_step*)step, memory, memory->starts ? custom->start : custom->reset);
}

static ew_tensor tensor_at(const ew_call* call, int is_output, int32_t index) {
  const custom_step* step = (const custom_step*)call->step;
  const ew_vector tensors = is_output ? step->outputs : step->inputs;
  const int exists = index >= 0 && index < tensors.count;
  ew_reader reader;
  ew_operand operand;
  ew_open(&reader, call->memory->model);
  ew_read_metadata(&reader);
  ew_enter_graph(&reader, step->graph);
  ew_read_operand(&reader, exists ? ew_item(&reader, tensors, index) : -1, &operand);
  const ew_ref* places = (const ew_ref*)ew_at(call->memory, step->places);
  if (exists) operand.tensor.data = ew_at(call->memory, places[index + (is_output ? step->inputs.count : 0)]);
  return operand.tensor;
}

ew_tensor ew_call_input(const ew_call* call, int32_t index) { return tensor_at(call, 0, index); }
ew_tensor ew_call_output(const ew_call* call, int32_t index) { return tensor_at(call, 1, index); }
