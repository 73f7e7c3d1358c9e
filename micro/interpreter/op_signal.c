// TFLite Micro's Signal operators, and RFFT2D.
#include "micro/interpreter/node.h"
#include "micro/signal/forms.h"

typedef struct {
  ew_signal signal;
  ew_ref inputs[EW_MOST_SIGNAL_INPUTS], outputs[2], state, table, scratch;
  int32_t state_bytes;
} signal_step;

/// Reads as many inputs or outputs as there are letters for.
static void describe(ew_node* node, int is_output, const char* letters, ew_signal_tensor* tensors, ew_ref* places) {
  const int32_t count = (int32_t)strlen(letters);
  ew_valid(node, count == (is_output ? node->outputs : node->inputs).count, "it has other inputs or outputs");
  for (int32_t i = 0; i < count; ++i) {
    ew_operand operand;
    if (is_output) {
      ew_node_output(node, i, &operand);
    } else {
      ew_node_input(node, i, 1, &operand);
    }
    const ew_signal_tensor tensor = {operand.tensor.type, operand.elements, ew_depth(&operand)};
    tensors[i] = tensor;
    places[i] = operand.place;
  }
}

static void prepare_signal(ew_node* node) {
  const ew_signal_form* form = (const ew_signal_form*)node->op->detail;
  signal_step* step = (signal_step*)ew_node_step(node, sizeof(signal_step));
  ew_signal_tensor inputs[EW_MOST_SIGNAL_INPUTS], outputs[2];
  describe(node, 0, form->inputs, inputs, step->inputs);
  describe(node, 1, form->outputs, outputs, step->outputs);
  int32_t* option = step->signal.options;
  for (const char* key = form->options; *key != '\0'; ++key) {
    if (key == form->options || key[-1] == ' ') *option++ = ew_custom_integer(node, key, NULL);
  }
  ew_signal_needs needs;
  if (node->reader->status != EW_OK || !ew_valid(node, ew_plan_signal(form, inputs, outputs, &step->signal, &needs),
                                                 "its tensors and options do not fit one another"))
    return;
  step->state_bytes = (int32_t)needs.state;
  if (needs.state > 0) ew_node_state(node, step->state_bytes, &step->state);
  if (needs.scratch > 0) step->scratch = ew_node_scratch(node, (int32_t)needs.scratch);
  void* table = ew_node_table(node, (int32_t)needs.table, &step->table);
  if (table != NULL && needs.table > 0) needs.fill_table(&step->signal, table);
}

static void run_signal(const void* data, ew_memory* memory) {
  const signal_step* step = (const signal_step*)data;
  ew_signal_operands operands = {{NULL},
                                 {ew_at(memory, step->outputs[0]), ew_at(memory, step->outputs[1])},
                                 ew_at(memory, step->state),
                                 ew_at(memory, step->table),
                                 ew_at(memory, step->scratch)};
  for (int32_t i = 0; i < EW_MOST_SIGNAL_INPUTS; ++i) operands.inputs[i] = ew_at(memory, step->inputs[i]);
  ew_require(memory, ((const ew_signal_form*)memory->op->detail)->run(&step->signal, &operands));
}

static void reset_signal(const void* data, ew_memory* memory) {
  const signal_step* step = (const signal_step*)data;
  memset(ew_at(memory, step->state), 0, (size_t)step->state_bytes);
}

#define EW_SIGNAL_OPERATOR(symbol, type, kernel, planner, header, name, options, inputs, outputs)             \
  static const ew_signal_form symbol##_form = EW_SIGNAL_FORM(kernel, planner, options, inputs, outputs);      \
  EW_OPERATOR(symbol, EW_CUSTOM, name, type, 0, EW_SEVERAL_OUTPUTS, prepare_signal, run_signal, reset_signal, \
              &symbol##_form)
EW_SIGNAL_FORMS(EW_SIGNAL_OPERATOR)

/// Along the rows, and then, if there are several, down the columns of that result.
typedef struct {
  ew_fourier passes[2];
  ew_ref roots[2], input, between, output, scratch;
} rfft_step;

static void prepare_rfft_2d(ew_node* node) {
  rfft_step* step = (rfft_step*)ew_node_step(node, sizeof(rfft_step));
  const ew_tensor *input = &node->input.tensor, *output = &node->output.tensor;
  ew_operand lengths;
  ew_node_input(node, 1, 1, &lengths);
  const int32_t height = ew_node_integer(node, &lengths, 0), width = ew_node_integer(node, &lengths, 1),
                rank = input->rank;
  ew_types_fit(node, input->type == EW_FLOAT32 && output->type == EW_COMPLEX64);
  if (!ew_supported(node, rank >= 2 && ew_min(height, width) > 0 && ew_max(height, width) <= 1 << 15,
                    "a transform of this size"))
    return;
  const int32_t images = ew_elements_between(input, 0, rank - 2), rows = input->shape[rank - 2], bins = width / 2 + 1;
  if (!ew_shapes_fit(node, node->output.elements == (int64_t)images * height * bins)) return;
  const ew_fourier across = {images * rows, 1, width, input->shape[rank - 1], 1, bins, 2, 0, 0};
  const ew_fourier down = {images, bins, height, rows, 2, height, 2, 0, 0};
  step->passes[0] = across;
  step->passes[1] = down;
  step->input = node->input.place;
  step->between = step->output = node->output.place;
  if (rows > 1 || height > 1) step->between = ew_node_scratch(node, ew_saturate(8 * (int64_t)across.outer * bins, 32));
  step->scratch = ew_node_scratch(node, ew_max(ew_fourier_scratch_bytes(&across), ew_fourier_scratch_bytes(&down)));
  for (int32_t i = 0; i < 2; ++i) {
    float* roots = (float*)ew_node_table(node, 8 * step->passes[i].length, &step->roots[i]);
    if (roots != NULL) ew_fill_roots(step->passes[i].length, roots);
  }
}

static void run_rfft_2d(const void* data, ew_memory* memory) {
  const rfft_step* step = (const rfft_step*)data;
  for (int32_t i = 0; i < (step->between == step->output ? 1 : 2); ++i) {
    ew_fourier_f32(&step->passes[i], (const float*)ew_at(memory, step->roots[i]),
                   (const float*)ew_at(memory, i == 0 ? step->input : step->between),
                   (float*)ew_at(memory, i == 0 ? step->between : step->output), (float*)ew_at(memory, step->scratch));
  }
}

EW_OPERATOR(ew_rfft2d, 131, "RFFT2D", EW_ANY_TYPE, 0, EW_APART, prepare_rfft_2d, run_rfft_2d, NULL, NULL)
