#define EW_NO_HELIUM 1
#include "micro/interpreter/graph.h"

#include "micro/kernels/decode.h"

/// A node's expansions come next, and then its step and its tables.
typedef struct {
  uint16_t op;  ///< In the model's list.
  uint16_t expansions;
  uint32_t next;
} step_header;

/// A compressed input, which is expanded each time that its node runs.
typedef struct {
  ew_coding coding;
  ew_ref codes, table, output;
} expansion;

/// Over all graphs, which could otherwise call one another without end.
enum { kMostNodes = 1 << 16 };

static int takes(const ew_operator* op, int32_t type) {
  if (op->type == EW_WIDE_INTEGERS) return type == EW_INT32 || type == EW_INT64;
  return op->type == EW_ANY_TYPE || op->type == type;
}

/// The index in the model's list, or -1.
static int32_t find_operator(ew_node* node) {
  const ew_model* model = node->pass->model;
  ew_vector name;
  const int32_t code = ew_operator_code(node->reader, node->table, &name);
  for (size_t i = 0; i < model->operator_count && i < UINT16_MAX; ++i) {
    const ew_operator* op = model->operators[i];
    if (op->code != code || !takes(op, node->input.tensor.type)) continue;
    if (code != EW_CUSTOM || ew_text_is(node->reader, name, op->name, strlen(op->name))) return (int32_t)i;
  }
  return -1;
}

/// Leaves the first in the node. An operator that places its own gets only those that it has left out.
static void place_outputs(ew_node* node) {
  for (int32_t i = node->outputs.count - 1; i >= 0; --i) {
    ew_operand* output = &node->output;
    ew_read_operand(node->reader, ew_item(node->reader, node->outputs, i), output);
    ew_valid(node, output->index != -1 && output->place == EW_NOWHERE && output->codes.count == 0,
             "an output is missing, or constant");
    const int32_t placing = node->op != NULL ? node->op->placing : (int32_t)EW_APART;
    if (placing == EW_OWN_PLACES) output->place = ew_planner_find(node->planner, output->index);
    if (placing == EW_IN_PLACE && node->outputs.count == 1 && node->input.element_size == output->element_size &&
        node->input.elements == output->elements) {
      output->place = ew_planner_reuse(node->planner, node->input.index, output->index);
    }
    if (output->place == EW_NOWHERE) output->place = ew_planner_add(node->planner, output->index, output->tensor.bytes);
  }
}

/// Returns how many inputs need one.
static int32_t prepare_expansions(ew_node* node) {
  enum { kValueBuffer = 1, kIndexBits };
  ew_reader* reader = node->reader;
  int32_t count = 0;
  for (int32_t i = 0; i < node->inputs.count; ++i) {
    ew_operand input;
    const ew_status before = reader->status;
    ew_read_operand(reader, ew_item(reader, node->inputs, i), &input);
    reader->status = before;  // The operator may never look at this input.
    if (input.codes.count == 0 || ew_planner_find(node->planner, input.index) != EW_NOWHERE) continue;
    const ew_vector table = ew_buffer_at(reader, (int32_t)ew_field(reader, input.coding, kValueBuffer, 4, 0));
    expansion step = {
        {input.coding != 0 ? EW_CODED_BY_TABLE : EW_CODED_IN_NIBBLES, input.elements, input.element_size, 1, 1,
         (int32_t)ew_field(reader, input.coding, kIndexBits, 1, 0), 0, input.codes.count, table.count},
        EW_IN_MODEL | input.codes.start,
        EW_IN_MODEL | table.start,
        ew_planner_lend(node->planner, input.index, input.tensor.bytes)};
    const int has_channels = ew_set_channels(&step.coding, input.scales.count, input.scale_axis, input.tensor.rank);
    ew_supported(node, (has_channels || input.coding == 0) && ++count <= UINT16_MAX, "its compression");
    step.coding.entries = table.count / input.element_size / step.coding.channels;
    ew_node_keep(node, &step, sizeof(step));
  }
  return count;
}

/// Returns the index of the node's operator in the model's list, or -1.
static int32_t prepare_node(ew_node* node, int32_t position) {
  ew_reader* reader = node->reader;
  ew_pass* pass = node->pass;
  node->table = ew_table_item(reader, reader->operators, position);
  node->inputs = ew_vector_field(reader, node->table, EW_OPERATOR_INPUTS, 4);
  node->outputs = ew_vector_field(reader, node->table, EW_OPERATOR_OUTPUTS, 4);
  ew_read_operand(reader, node->inputs.count > 0 ? ew_item(reader, node->inputs, 0) : -1, &node->input);
  ew_read_operand(reader, -1, &node->output);
  const int32_t index = find_operator(node);
  const ew_operator* op = node->op = index >= 0 ? pass->model->operators[index] : NULL;
  ew_planner_enter(node->planner, position, node->input.index);
  // Its outputs get places even if it is refused, so that a survey can go on.
  const int places_own = op != NULL && op->placing == EW_OWN_PLACES;
  if (!places_own) place_outputs(node);
  ew_check(reader, op != NULL, EW_MISSING_OPERATOR, "it is not in the list of operators");
  if (op == NULL || !ew_supported(node, ++pass->node_count <= kMostNodes, "so many nodes")) return index;

  ew_ref place;
  step_header* header = (step_header*)ew_node_table(node, sizeof(step_header), &place);
  const int32_t expansions = prepare_expansions(node);
  if (!places_own) {
    ew_node_input(node, 0, 1, &node->input);
    ew_valid(node, node->outputs.count == 1 || (op->placing == EW_SEVERAL_OUTPUTS && node->outputs.count > 0),
             "it does not have one output");
  }
  const int has_options = ew_field(reader, node->table, EW_OPERATOR_OPTIONS_TAG, 1, 0) == op->options_tag;
  node->options = has_options ? ew_table_field(reader, node->table, EW_OPERATOR_OPTIONS) : 0;
  if (reader->status == EW_OK) op->prepare(node);
  if (places_own) place_outputs(node);
  if (header != NULL) {
    const step_header filled = {(uint16_t)index, (uint16_t)expansions, pass->end};
    *header = filled;
  }
  return index;
}

ew_steps ew_prepare_nodes(ew_pass* pass) {
  ew_reader* reader = &pass->reader;
  ew_node node;
  node.pass = pass;
  node.reader = reader;
  node.planner = &pass->planner;
  ew_steps steps = {pass->end, 0};
  for (int32_t position = 0; position < reader->operators.count && reader->status == EW_OK; ++position) {
    const int32_t index = prepare_node(&node, position);
    const ew_verdict verdict = {reader->graph, position, index, node.input.tensor.type, reader->status, reader->reason};
    if (reader->status != EW_OK && pass->failed.node < 0) {
      pass->failed = verdict;
      pass->failed_table = node.table;
    }
    if (pass->survey == NULL) continue;
    pass->survey->visit(pass->survey->context, &verdict);
    if (pass->node_count <= kMostNodes) reader->status = EW_OK;
  }
  steps.end = pass->end;
  return steps;
}

void ew_graph_output(ew_pass* pass, int32_t index, ew_operand* operand) {
  ew_reader* reader = &pass->reader;
  ew_read_operand(reader, ew_item(reader, reader->outputs, index), operand);
  if (operand->place == EW_NOWHERE) operand->place = ew_planner_find(&pass->planner, operand->index);
  ew_check(reader, operand->place != EW_NOWHERE, EW_INVALID_MODEL, "nothing writes one of a graph's outputs");
}

static void expand(const expansion* step, ew_memory* memory) {
  const uint8_t* codes = (const uint8_t*)ew_at(memory, step->codes);
  void* output = ew_at(memory, step->output);
  ew_require(memory, step->coding.method == EW_CODED_IN_NIBBLES
                         ? ew_decode_nibbles(&step->coding, codes, (int8_t*)output)
                         : ew_decode_by_table(&step->coding, codes, (const uint8_t*)ew_at(memory, step->table),
                                              (uint8_t*)output));
}

void ew_run_steps(ew_memory* memory, ew_steps steps, const ew_profiler* profiler) {
  for (int32_t node = 0; steps.first != steps.end && memory->status == EW_OK; ++node) {
    const step_header* header = (const step_header*)(const void*)(memory->arena + steps.first);
    const ew_operator* op = memory->op = memory->model->operators[header->op];
    const expansion* step = (const expansion*)(const void*)(header + 1);
    if (profiler != NULL && profiler->begin != NULL) profiler->begin(profiler->context, node, op->name);
    for (int32_t left = header->expansions; left > 0; --left) expand(step++, memory);
    if (op->run != NULL && memory->status == EW_OK) op->run(step, memory);
    if (profiler != NULL && profiler->end != NULL) profiler->end(profiler->context, node, op->name);
    steps.first = header->next;
  }
}

void ew_reset_steps(ew_memory* memory, ew_steps steps) {
  while (steps.first != steps.end && memory->status == EW_OK) {
    const step_header* header = (const step_header*)(const void*)(memory->arena + steps.first);
    const ew_operator* op = memory->op = memory->model->operators[header->op];
    if (op->reset != NULL) op->reset((const expansion*)(const void*)(header + 1) + header->expansions, memory);
    steps.first = header->next;
  }
}
