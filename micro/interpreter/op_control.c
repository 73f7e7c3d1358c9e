// Branches, loops, resource variables and CIRCULAR_BUFFER. Every tensor keeps the size that the file declares.
#define EW_NO_HELIUM 1
#include "micro/interpreter/graph.h"

enum { kMostDepth = 8 };

typedef struct {
  ew_ref from, to;
  uint32_t bytes;
} transfer;

/// A table of them.
typedef struct {
  ew_ref table;
  int32_t count;
} transfers;

/// Null while only the size is wanted. Each starts as one that does nothing.
static transfer* add_transfers(ew_node* node, int32_t count, transfers* added) {
  const int32_t bytes = ew_min(count, EW_MAX_BYTES / 8) * (int32_t)sizeof(transfer);
  void* table = ew_node_table(node, bytes, &added->table);
  added->count = count;
  return table != NULL ? (transfer*)memset(table, 0, (size_t)bytes) : NULL;
}

static void set_transfer(transfer* table, int32_t index, ew_ref from, ew_ref to, uint32_t bytes) {
  const transfer entry = {from, to, bytes};
  if (table != NULL) table[index] = entry;
}

static void run_transfers(const ew_memory* memory, transfers list) {
  const transfer* entry = (const transfer*)ew_at(memory, list.table);
  for (const transfer* end = entry + list.count; entry != end; ++entry) {
    if (entry->from != entry->to) memcpy(ew_at(memory, entry->to), ew_at(memory, entry->from), entry->bytes);
  }
}

/// A node's view of a nested graph. The reader and the planner are in either that graph or the node's.
typedef struct {
  ew_node* node;
  int32_t outer_graph, position, graph;
} nesting;

static void switch_graph(const nesting* nested, int inwards) {
  ew_enter_graph(nested->node->reader, inwards ? nested->graph : nested->outer_graph);
  nested->node->planner->depth += inwards ? 1 : -1;
}

/// From inside the nested graph: one of the node's own inputs or outputs.
static void outer_operand(const nesting* nested, int is_output, int32_t position, ew_operand* operand) {
  switch_graph(nested, 0);
  if (is_output) {
    ew_node_output(nested->node, position, operand);
  } else {
    ew_node_input(nested->node, position, 1, operand);
  }
  switch_graph(nested, 1);
}

static int is_alike(const ew_operand* a, const ew_operand* b) {
  return a->tensor.type == b->tensor.type && a->tensor.bytes == b->tensor.bytes;
}

/// Prepares a graph whose inputs are the node's outputs, or else its inputs from `first` on. Stays inside it.
static ew_steps enter(ew_node* node, int32_t graph, int takes_outputs, int32_t first, int32_t results,
                      nesting* nested) {
  ew_reader* reader = node->reader;
  ew_pass* pass = node->pass;
  const nesting entered = {node, reader->graph, node->planner->node, graph};
  *nested = entered;
  ew_valid(node, graph > 0 && graph < reader->graphs.count, "it calls a graph that does not exist");
  if (!ew_supported(node, node->planner->depth < kMostDepth, "graphs that nest so deep")) nested->graph = reader->graph;
  const uint32_t bit = 1U << (nested->graph & 31);
  pass->entered_twice |= pass->entered & bit;
  pass->entered |= bit;
  switch_graph(nested, 1);
  node->planner->node = -1;
  ew_valid(node, reader->inputs.count == node->inputs.count - first && reader->outputs.count == results,
           "its graph has other inputs or outputs");
  for (int32_t i = 0; i < reader->inputs.count && reader->status == EW_OK; ++i) {
    ew_operand given, taken;
    outer_operand(nested, takes_outputs, first + i, &given);
    ew_read_operand(reader, ew_item(reader, reader->inputs, i), &taken);
    ew_supported(node, is_alike(&given, &taken) && taken.place == EW_NOWHERE && taken.codes.count == 0,
                 "tensors whose sizes vary");
    ew_planner_name(node->planner, taken.index, given.place);
  }
  return ew_prepare_nodes(pass);
}

static void leave(const nesting* nested) {
  ew_enter_graph(nested->node->reader, nested->outer_graph);
  ew_planner_leave(nested->node->planner, nested->position);
}

typedef struct {
  ew_ref condition;
  ew_steps branches[2];
  transfers results[2];
} if_step;

/// A step that is filled in last, since nested graphs use the spare one meanwhile.
static void* reserve_step(ew_node* node, size_t bytes) {
  ew_ref place;
  return ew_node_table(node, (int32_t)bytes, &place);
}

static void prepare_if(ew_node* node) {
  void* kept = reserve_step(node, sizeof(if_step));
  ew_node_input(node, 0, 1, &node->input);
  ew_types_fit(node, node->input.tensor.type == EW_BOOL && node->input.elements == 1);
  if_step step;
  step.condition = node->input.place;
  for (int32_t i = 0; i < node->outputs.count; ++i) {
    ew_read_operand(node->reader, ew_item(node->reader, node->outputs, i), &node->output);
    ew_types_fit(node, node->output.tensor.bytes > 0);
    ew_planner_add(node->planner, node->output.index, node->output.tensor.bytes);
  }
  for (int32_t branch = 0; branch < 2; ++branch) {
    transfer* results = add_transfers(node, node->outputs.count, &step.results[branch]);
    nesting nested;
    step.branches[branch] = enter(node, ew_option(node, branch, 4, 0), 0, 1, node->outputs.count, &nested);
    for (int32_t i = 0; i < node->outputs.count && node->reader->status == EW_OK; ++i) {
      ew_graph_output(node->pass, i, &node->input);
      outer_operand(&nested, 1, i, &node->output);
      ew_supported(node, is_alike(&node->input, &node->output), "tensors whose sizes vary");
      set_transfer(results, i, node->input.place, node->output.place, node->output.tensor.bytes);
    }
    leave(&nested);
  }
  if (kept != NULL) memcpy(kept, &step, sizeof(step));
}

static void run_if(const void* data, ew_memory* memory) {
  const if_step* step = (const if_step*)data;
  const int branch = *(const uint8_t*)ew_at(memory, step->condition) == 0;
  ew_run_steps(memory, step->branches[branch], NULL);
  run_transfers(memory, step->results[branch]);
}

static void reset_if(const void* step, ew_memory* memory) {
  for (int branch = 0; branch < 2; ++branch) ew_reset_steps(memory, ((const if_step*)step)->branches[branch]);
}

/// The loop's state lies in its outputs.
typedef struct {
  transfers start;
  ew_steps test, body;
  ew_ref condition;
  transfers rescues, results;  ///< A result that is another part of the state is first copied aside.
} while_step;

/// Whether the body gives this input back as it is.
static int passes_through(ew_node* node, int32_t body, int32_t index) {
  ew_reader* reader = node->reader;
  const int32_t outer = reader->graph;
  ew_enter_graph(reader, body);
  const int passes = ew_item(reader, reader->inputs, index) == ew_item(reader, reader->outputs, index);
  ew_enter_graph(reader, outer);
  return passes;
}

static void place_loop_state(ew_node* node, int32_t body, transfer* start) {
  for (int32_t i = 0; i < node->outputs.count && node->reader->status == EW_OK; ++i) {
    ew_operand *input = &node->input, *output = &node->output;
    ew_node_input(node, i, 1, input);
    ew_read_operand(node->reader, ew_item(node->reader, node->outputs, i), output);
    ew_supported(node, is_alike(input, output), "tensors whose sizes vary");
    if (ew_is_constant(input) && passes_through(node, body, i)) {
      ew_planner_name(node->planner, output->index, input->place);
      continue;
    }
    ew_types_fit(node, output->tensor.bytes > 0);
    ew_ref place = ew_planner_reuse(node->planner, input->index, output->index);
    if (place == EW_NOWHERE) place = ew_planner_add(node->planner, output->index, output->tensor.bytes);
    set_transfer(start, i, input->place, place, output->tensor.bytes);
  }
}

static int is_input_of_graph(ew_reader* reader, int32_t tensor) {
  for (int32_t i = 0; i < reader->inputs.count; ++i) {
    if (ew_item(reader, reader->inputs, i) == tensor) return 1;
  }
  return 0;
}

static void prepare_while(ew_node* node) {
  void* kept = reserve_step(node, sizeof(while_step));
  const int32_t count = node->outputs.count, body = ew_option(node, 1, 4, 0);
  while_step step;
  place_loop_state(node, body, add_transfers(node, count, &step.start));
  transfer *rescues = add_transfers(node, count, &step.rescues), *results = add_transfers(node, count, &step.results);
  nesting nested;
  step.test = enter(node, ew_option(node, 0, 4, 0), 1, 0, 1, &nested);
  ew_graph_output(node->pass, 0, &node->input);
  ew_types_fit(node, node->input.tensor.type == EW_BOOL && node->input.elements == 1);
  step.condition = node->input.place;
  leave(&nested);

  step.body = enter(node, body, 1, 0, count, &nested);
  for (int32_t i = 0; i < count && node->reader->status == EW_OK; ++i) {
    ew_operand *result = &node->input, *state = &node->output;
    ew_graph_output(node->pass, i, result);
    outer_operand(&nested, 1, i, state);
    ew_supported(node, is_alike(result, state), "tensors whose sizes vary");
    ew_ref from = result->place;
    if (from != state->place && is_input_of_graph(node->reader, result->index)) {
      from = ew_node_scratch(node, (int32_t)state->tensor.bytes);
      set_transfer(rescues, i, result->place, from, state->tensor.bytes);
    }
    set_transfer(results, i, from, state->place, state->tensor.bytes);
  }
  leave(&nested);
  if (kept != NULL) memcpy(kept, &step, sizeof(step));
}

static void run_while(const void* data, ew_memory* memory) {
  const while_step* step = (const while_step*)data;
  run_transfers(memory, step->start);
  for (;;) {
    ew_run_steps(memory, step->test, NULL);
    if (memory->status != EW_OK || *(const uint8_t*)ew_at(memory, step->condition) == 0) return;
    ew_run_steps(memory, step->body, NULL);
    run_transfers(memory, step->rescues);
    run_transfers(memory, step->results);
  }
}

static void reset_while(const void* step, ew_memory* memory) {
  ew_reset_steps(memory, ((const while_step*)step)->test);
  ew_reset_steps(memory, ((const while_step*)step)->body);
}

static void prepare_call_once(ew_node* node) {
  void* kept = reserve_step(node, sizeof(ew_steps));
  nesting nested;
  const ew_steps steps = enter(node, ew_option(node, 0, 4, 0), 0, 0, 0, &nested);
  leave(&nested);
  if (kept != NULL) memcpy(kept, &steps, sizeof(steps));
}

/// Its graph gives variables their first values, so it runs at each reset.
static void reset_call_once(const void* steps, ew_memory* memory) {
  ew_reset_steps(memory, *(const ew_steps*)steps);
  ew_run_steps(memory, *(const ew_steps*)steps, NULL);
}

EW_OPERATOR(ew_if, 118, "IF", EW_ANY_TYPE, 92, EW_OWN_PLACES, prepare_if, run_if, reset_if, NULL)
EW_OPERATOR(ew_while, 119, "WHILE", EW_ANY_TYPE, 93, EW_OWN_PLACES, prepare_while, run_while, reset_while, NULL)
EW_OPERATOR(ew_call_once, 129, "CALL_ONCE", EW_ANY_TYPE, 103, EW_OWN_PLACES, prepare_call_once, NULL, reset_call_once,
            NULL)

/// A handle is a constant: the place in the file of the options that name its variable.
static void prepare_handle(ew_node* node) {
  ew_node_output(node, 0, &node->output);
  ew_types_fit(node, node->output.tensor.type == EW_RESOURCE && node->options < EW_IN_MODEL);
  ew_planner_name(node->planner, node->output.index, EW_IN_MODEL | node->options);
}

static int names_agree(ew_reader* reader, uint32_t a, uint32_t b) {
  for (int32_t slot = 0; slot < 2; ++slot) {
    const ew_vector other = ew_vector_field(reader, b, slot, 1);
    if (!ew_text_is(reader, ew_vector_field(reader, a, slot, 1), (const char*)reader->data + other.start,
                    (size_t)other.count))
      return 0;
  }
  return 1;
}

typedef struct {
  ew_ref from, to;
  int32_t count, element_size;
  ew_ref own_variable;  ///< If this node is the first to use it. It starts as real zeros.
  int32_t zero[2];
} variable_step;

/// The place of the variable that the first input names, which holds such a tensor.
static ew_ref find_variable(ew_node* node, const ew_operand* value, variable_step* step) {
  ew_planner* planner = node->planner;
  ew_node_input(node, 0, 1, &node->input);
  step->count = value->elements;
  step->element_size = value->element_size;
  step->own_variable = EW_NOWHERE;
  step->zero[0] = ew_is_quantized(value) ? value->tensor.zero_point : 0;
  if (!ew_types_fit(node,
                    node->input.tensor.type == EW_RESOURCE && ew_is_constant(&node->input) && value->tensor.bytes > 0))
    return 0;
  const uint32_t name = node->input.place - EW_IN_MODEL;
  for (const ew_block* block = planner->blocks; block != planner->blocks + planner->count; ++block) {
    if (block->depth >= 0 || !names_agree(node->reader, (uint32_t)block->tensor, name)) continue;
    ew_supported(node, block->bytes == value->tensor.bytes, "a variable whose size varies");
    return block->place;
  }
  ew_node_table(node, (int32_t)value->tensor.bytes, &step->own_variable);
  ew_block* block = ew_planner_name(planner, EW_SCRATCH, step->own_variable);
  if (block != NULL) {
    block->tensor = (int32_t)name;
    block->depth = -1;
    block->bytes = value->tensor.bytes;
  }
  return step->own_variable;
}

static void prepare_read(ew_node* node) {
  variable_step* step = (variable_step*)ew_node_step(node, sizeof(variable_step));
  step->to = node->output.place;
  step->from = find_variable(node, &node->output, step);
}

static void prepare_assign(ew_node* node) {
  variable_step* step = (variable_step*)ew_node_step(node, sizeof(variable_step));
  ew_operand value;
  ew_node_input(node, 1, 1, &value);
  ew_valid(node, node->outputs.count == 0, "it has an output");
  step->from = value.place;
  step->to = find_variable(node, &value, step);
}

static void run_variable(const void* data, ew_memory* memory) {
  const variable_step* step = (const variable_step*)data;
  memcpy(ew_at(memory, step->to), ew_at(memory, step->from), (size_t)step->count * (size_t)step->element_size);
}

static void reset_variable(const void* data, ew_memory* memory) {
  const variable_step* step = (const variable_step*)data;
  if (step->own_variable != EW_NOWHERE)
    ew_fill(step->zero, step->element_size, ew_at(memory, step->own_variable), step->count);
}

EW_OPERATOR(ew_var_handle, 142, "VAR_HANDLE", EW_ANY_TYPE, 111, EW_OWN_PLACES, prepare_handle, NULL, NULL, NULL)
EW_OPERATOR(ew_read_variable, 143, "READ_VARIABLE", EW_ANY_TYPE, 0, EW_APART, prepare_read, run_variable,
            reset_variable, NULL)
EW_OPERATOR(ew_assign_variable, 144, "ASSIGN_VARIABLE", EW_ANY_TYPE, 0, EW_OWN_PLACES, prepare_assign, run_variable,
            reset_variable, NULL)

/// The output is the state: the last few inputs.
typedef struct {
  ew_ref input, frames, countdown;
  uint32_t frame_bytes, bytes;
  int32_t zero_point;
  int32_t cycles;  ///< What follows runs once in so many times.
} ring_step;

static void prepare_ring(ew_node* node) {
  ring_step* step = (ring_step*)ew_node_step(node, sizeof(ring_step));
  ew_node_input(node, 0, 1, &node->input);
  ew_node_output(node, 0, &node->output);
  const ew_tensor *input = &node->input.tensor, *output = &node->output.tensor;
  const double unstated = 0;
  ew_types_fit(node, input->type == EW_INT8 && output->type == EW_INT8);
  ew_shapes_fit(
      node, output->rank == 4 && output->shape[0] == 1 && node->input.elements == output->shape[2] * output->shape[3]);
  step->input = node->input.place;
  step->frame_bytes = input->bytes;
  step->bytes = output->bytes;
  step->zero_point = output->zero_point;
  step->cycles = ew_custom_integer(node, "cycles_max", &unstated);
  ew_supported(node, step->cycles > 0, "a buffer that does not state cycles_max");
  ew_node_state(node, 4, &step->countdown);
  ew_node_state(node, (int32_t)output->bytes, &step->frames);
  ew_planner_name(node->planner, node->output.index, step->frames);
}

static void run_ring(const void* data, ew_memory* memory) {
  const ring_step* step = (const ring_step*)data;
  char* frames = (char*)ew_at(memory, step->frames);
  int32_t* countdown = (int32_t*)ew_at(memory, step->countdown);
  memmove(frames, frames + step->frame_bytes, step->bytes - step->frame_bytes);
  memcpy(frames + step->bytes - step->frame_bytes, ew_at(memory, step->input), step->frame_bytes);
  if (--*countdown == 0) {
    *countdown = step->cycles;
  } else {
    memory->status = EW_WAITING;
  }
}

static void reset_ring(const void* data, ew_memory* memory) {
  const ring_step* step = (const ring_step*)data;
  memset(ew_at(memory, step->frames), (int)step->zero_point, step->bytes);
  *(int32_t*)ew_at(memory, step->countdown) = step->cycles;
}

EW_OPERATOR(ew_circular_buffer, EW_CUSTOM, "CIRCULAR_BUFFER", EW_ANY_TYPE, 0, EW_OWN_PLACES, prepare_ring, run_ring,
            reset_ring, NULL)
