// UNIDIRECTIONAL_SEQUENCE_LSTM, in the form that Keras gives it. Its state lies with its step.
#include <math.h>

#include "micro/interpreter/node.h"
#include "micro/kernels/lstm.h"
#include "micro/kernels/recurrent.h"
#include "micro/logistic_table.h"

enum { kSequenceLstm = 44 };
enum {
  kWeights = 1,
  kRecurrentWeights = 5,
  kPeepholes = 9,
  kBiases = 12,
  kProjection = 16,
  kHidden = 18,
  kCell,
  kNorms
};
enum { kActivation, kCellClip, kTimeMajor = 3 };

typedef struct {
  ew_lstm lstm;  ///< A float layer uses only its sequence.
  float cell_clip;
  ew_ref gates[4][3];
  ew_ref input, output, hidden, cell, scratch;
  ew_ref reals;  ///< An int16 layer's real_forms.
} lstm_step;

/// An int16 layer is computed in float, as on the host.
typedef struct {
  float scales[4][2];
  ew_format input, hidden, cell;
} real_forms;

typedef char step_fits[sizeof(lstm_step) <= EW_LARGEST_STEP ? 1 : -1];

static ew_format prepare_state(ew_node* node, lstm_step* step, int32_t position, int32_t type, ew_ref* place) {
  ew_operand state;
  ew_read_operand(node->reader, ew_item(node->reader, node->inputs, position), &state);
  ew_supported(node, state.is_variable && state.tensor.type == type, "state that is no variable of the usual type");
  ew_shapes_fit(node, state.elements == (int64_t)step->lstm.sequence.batch * step->lstm.sequence.units);
  ew_node_state(node, (int32_t)state.tensor.bytes, place);
  return ew_format_of(node, &state);
}

/// Gives the scales of each gate's two matrices.
static lstm_step* prepare_operands(ew_node* node, int32_t weight_type, int32_t bias_type, float scales[4][2]) {
  enum { kTanhActivation = 4 };
  lstm_step* step = (lstm_step*)ew_node_step(node, sizeof(lstm_step));
  const ew_tensor *input = &node->input.tensor, *output = &node->output.tensor;
  const int32_t batch_major = ew_option(node, kTimeMajor, 1, 0) == 0;
  const ew_sequence sequence = {input->shape[batch_major], input->shape[!batch_major], batch_major, input->shape[2],
                                output->shape[2]};
  step->lstm.sequence = sequence;
  step->cell_clip = ew_real_option(node, kCellClip);
  step->input = node->input.place;
  step->output = node->output.place;
  ew_shapes_fit(node, input->rank == 3 && output->rank == 3 && input->shape[0] == output->shape[0] &&
                          input->shape[1] == output->shape[1]);
  ew_supported(node, ew_option(node, kActivation, 1, 0) == kTanhActivation && input->type == output->type,
               "its activation or type");
  for (int32_t i = kWeights; i < node->inputs.count; ++i) {
    const int usual = i < kPeepholes || (i >= kBiases && i < kProjection) || i == kHidden || i == kCell;
    ew_supported(node, usual == (ew_item(node->reader, node->inputs, i) != -1),
                 "coupled gates, peepholes, normalisation or a projection");
  }
  for (int32_t i = 0; i < 12; ++i) {
    const int32_t gate = i % 4, part = i / 4;
    ew_operand operand;
    ew_node_input(node, (part == 0 ? kWeights : part == 1 ? kRecurrentWeights : kBiases) + gate, 1, &operand);
    ew_supported(node, operand.tensor.type == (part == 2 ? bias_type : weight_type),
                 "this mix of types, as in dynamic-range quantisation");
    ew_shapes_fit(node, operand.elements == (int64_t)sequence.units * (part == 0   ? sequence.inputs
                                                                       : part == 1 ? sequence.units
                                                                                   : 1));
    step->gates[gate][part] = operand.place;
    if (part < 2) scales[gate][part] = ew_format_of(node, &operand).scale;
  }
  // Units fit in 14 bits by now, as their square is a tensor's size. A float layer needs no more scratch than this.
  if (node->reader->status == EW_OK) step->scratch = ew_node_scratch(node, ew_lstm_scratch_bytes(sequence.units));
  return step;
}

/// The integer bits of a cell with this scale, or -1 unless that is a power of two which the kernel takes.
static int32_t cell_bits_of(float scale) {
  for (int32_t bits = 0; bits <= 12; ++bits) {
    if (ew_is_power_of_two(scale, bits - 15)) return bits;
  }
  return -1;
}

static void prepare_int8(ew_node* node) {
  float scales[4][2];
  lstm_step* step = prepare_operands(node, EW_INT8, EW_INT32, scales);
  ew_lstm* lstm = &step->lstm;
  const ew_format input = ew_format_of(node, &node->input);
  const ew_format hidden = prepare_state(node, step, kHidden, EW_INT8, &step->hidden);
  const ew_format cell = prepare_state(node, step, kCell, EW_INT16, &step->cell);
  const ew_vector intermediates = ew_vector_field(node->reader, node->table, EW_OPERATOR_INTERMEDIATES, 4);
  lstm->cell_bits = cell_bits_of(cell.scale);
  if (!ew_supported(node, intermediates.count == 5 && lstm->cell_bits >= 0 && cell.zero_point == 0,
                    "this quantisation"))
    return;

  const ew_tensor product = ew_read_intermediate(node->reader, ew_item(node->reader, intermediates, 4));
  ew_valid(node, product.scale > 0, "an intermediate has no scale");
  lstm->input_offset = -input.zero_point;
  lstm->hidden_offset = -hidden.zero_point;
  for (int32_t gate = 0; gate < 4; ++gate) {
    lstm->from_input[gate] = ew_factor_of((double)(scales[gate][0] * input.scale * 4096));
    lstm->from_hidden[gate] = ew_factor_of((double)(scales[gate][1] * hidden.scale * 4096));
  }
  const int32_t clip = step->cell_clip > 0 ? (int32_t)ew_clamp_real(step->cell_clip / cell.scale, 0, INT16_MAX) : 0;
  lstm->cell_min = clip > 0 ? -clip : INT16_MIN;
  lstm->cell_max = clip > 0 ? clip : INT16_MAX;
  lstm->to_hidden = ew_factor_of((double)(float)(1.0 / (1 << 30) / (double)product.scale));
  lstm->hidden_zero_point = product.zero_point;
}

static void prepare_float32(ew_node* node) {
  float scales[4][2];
  lstm_step* step = prepare_operands(node, EW_FLOAT32, EW_FLOAT32, scales);
  prepare_state(node, step, kHidden, EW_FLOAT32, &step->hidden);
  prepare_state(node, step, kCell, EW_FLOAT32, &step->cell);
}

static void prepare_int16(ew_node* node) {
  real_forms forms;
  lstm_step* step = prepare_operands(node, EW_INT8, EW_INT64, forms.scales);
  forms.input = ew_format_of(node, &node->input);
  forms.hidden = prepare_state(node, step, kHidden, EW_INT16, &step->hidden);
  forms.cell = prepare_state(node, step, kCell, EW_INT16, &step->cell);
  ew_supported(node, forms.hidden.zero_point == 0 && forms.cell.zero_point == 0, "this quantisation");
  if (node->reader->status == EW_OK) step->scratch = ew_node_scratch(node, 6 * 4 * step->lstm.sequence.units);
  void* kept = ew_node_table(node, sizeof(forms), &step->reals);
  if (kept != NULL) memcpy(kept, &forms, sizeof(forms));
}

static void find_gates(const lstm_step* step, const ew_memory* memory, ew_gate* gates) {
  for (int32_t i = 0; i < 4; ++i) {
    const ew_ref* places = step->gates[i];
    const ew_gate gate = {ew_at(memory, places[0]), ew_at(memory, places[1]), ew_at(memory, places[2])};
    gates[i] = gate;
  }
}

static void run_int8(const void* data, ew_memory* memory) {
  const lstm_step* step = (const lstm_step*)data;
  ew_gate gates[4];
  find_gates(step, memory, gates);
  ew_lstm_s8(&step->lstm, gates, (const int8_t*)ew_at(memory, step->input), (int8_t*)ew_at(memory, step->hidden),
             (int16_t*)ew_at(memory, step->cell), (int8_t*)ew_at(memory, step->output), ew_at(memory, step->scratch));
}

static float sigmoid(float x) { return 1 / (1 + expf(-x)); }

static void run_float32(const void* data, ew_memory* memory) {
  const lstm_step* step = (const lstm_step*)data;
  const ew_recurrent layer = {step->lstm.sequence, 4, 0, 0, step->cell_clip};
  ew_cell cell = {{{NULL, NULL, NULL}}, NULL, sigmoid, tanhf, tanhf};
  find_gates(step, memory, cell.gates);
  ew_recurrent_f32(&layer, &cell, (const float*)ew_at(memory, step->input), (float*)ew_at(memory, step->hidden),
                   (float*)ew_at(memory, step->cell), (float*)ew_at(memory, step->output),
                   (float*)ew_at(memory, step->scratch));
}

/// What a gate's unit takes from one row of inputs and from the hidden state.
static float gate_sum(const ew_sequence* sequence, const ew_gate* gate, const float* scales, const ew_format* format,
                      const int16_t* input, const float* hidden, int32_t unit) {
  const int8_t* weights = (const int8_t*)gate->weights + unit * sequence->inputs;
  const int8_t* recurrent_weights = (const int8_t*)gate->recurrent_weights + unit * sequence->units;
  float sum = (float)ew_load_wide(EW_INT64, gate->bias, unit), recurrence = 0;
  for (int32_t i = 0; i < sequence->inputs; ++i) sum += (float)((input[i] - format->zero_point) * weights[i]);
  for (int32_t i = 0; i < sequence->units; ++i) recurrence += hidden[i] * (float)recurrent_weights[i];
  return sum * format->scale * scales[0] + recurrence * scales[1];
}

static void run_int16(const void* data, ew_memory* memory) {
  const lstm_step* step = (const lstm_step*)data;
  const ew_sequence* sequence = &step->lstm.sequence;
  const real_forms* forms = (const real_forms*)ew_at(memory, step->reals);
  const int32_t units = sequence->units;
  float *hidden = (float*)ew_at(memory, step->scratch), *cell = hidden + units, *sums = cell + units;
  ew_gate gates[4];
  find_gates(step, memory, gates);
  for (int32_t item = 0; item < sequence->batch; ++item) {
    for (int32_t u = 0; u < units; ++u) {
      hidden[u] = ew_load_real(&forms->hidden, ew_at(memory, step->hidden), item * units + u);
      cell[u] = ew_load_real(&forms->cell, ew_at(memory, step->cell), item * units + u);
    }
    for (int32_t time = 0; time < sequence->steps; ++time) {
      const int32_t row = ew_sequence_row(sequence, item, time);
      const int16_t* input = (const int16_t*)ew_at(memory, step->input) + row * sequence->inputs;
      for (int32_t i = 0; i < 4 * units; ++i) {
        sums[i] = gate_sum(sequence, &gates[i % 4], forms->scales[i % 4], &forms->input, input, hidden, i / 4);
      }
      for (int32_t u = 0; u < units; ++u) {
        const float* gate = sums + 4 * u;
        cell[u] = sigmoid(gate[EW_FORGET_GATE]) * cell[u] + sigmoid(gate[EW_INPUT_GATE]) * tanhf(gate[EW_CANDIDATE]);
        if (step->cell_clip > 0) cell[u] = ew_clamp_real(cell[u], -step->cell_clip, step->cell_clip);
        hidden[u] = sigmoid(gate[EW_OUTPUT_GATE]) * tanhf(cell[u]);
        ew_store_real(&forms->hidden, ew_at(memory, step->output), row * units + u, hidden[u], 0);
      }
    }
    for (int32_t u = 0; u < units; ++u) {
      ew_store_real(&forms->hidden, ew_at(memory, step->hidden), item * units + u, hidden[u], 0);
      ew_store_real(&forms->cell, ew_at(memory, step->cell), item * units + u, cell[u], 0);
    }
  }
}

static void reset(const lstm_step* step, const ew_memory* memory, size_t hidden_size, size_t cell_size) {
  const size_t count = (size_t)step->lstm.sequence.batch * (size_t)step->lstm.sequence.units;
  memset(ew_at(memory, step->hidden), -step->lstm.hidden_offset, count * hidden_size);
  memset(ew_at(memory, step->cell), 0, count * cell_size);
}
static void reset_int8(const void* step, ew_memory* memory) { reset((const lstm_step*)step, memory, 1, 2); }
static void reset_int16(const void* step, ew_memory* memory) { reset((const lstm_step*)step, memory, 2, 2); }
static void reset_float32(const void* step, ew_memory* memory) { reset((const lstm_step*)step, memory, 4, 4); }

#define EW_LSTM(suffix, type)                                                                                    \
  EW_OPERATOR(ew_unidirectional_sequence_lstm_##suffix, kSequenceLstm, "UNIDIRECTIONAL_SEQUENCE_LSTM", type, 71, \
              EW_APART, prepare_##suffix, run_##suffix, reset_##suffix, NULL)

EW_LSTM(int8, EW_INT8)
EW_LSTM(int16, EW_INT16)
EW_LSTM(float32, EW_FLOAT32)
