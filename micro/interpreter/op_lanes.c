// Operators that look along one axis.
#include "micro/interpreter/node.h"
#include "micro/kernels/normalize.h"
#include "micro/kernels/real_softmax.h"
#include "micro/kernels/softmax.h"

enum { kSoftmax = 25, kArgMax = 56 };

typedef struct {
  ew_lanes lanes;
  ew_ref input, output;
  ew_ref extra;  ///< Tables, or a second output.
  ew_factor factor;
  float beta;
  int32_t options;
} lanes_step;

static lanes_step* prepare_lanes(ew_node* node, int32_t axis) {
  lanes_step* step = (lanes_step*)ew_node_step(node, sizeof(lanes_step));
  const ew_tensor* input = &node->input.tensor;
  axis = ew_node_axis(node, axis, input->rank);
  const ew_lanes lanes = {ew_elements_between(input, 0, axis), input->shape[axis],
                          ew_elements_between(input, axis + 1, input->rank), ew_any_format(node, &node->input),
                          ew_any_format(node, &node->output)};
  step->lanes = lanes;
  step->input = node->input.place;
  step->output = node->output.place;
  return step;
}

static lanes_step* prepare_softmax(ew_node* node) {
  lanes_step* step = prepare_lanes(node, -1);
  step->beta = node->op->code == kSoftmax ? ew_real_option(node, 0) : 1;
  ew_shapes_fit(node, node->input.elements == node->output.elements);
  return step;
}

/// The integer recipes write one fixed quantisation, which a file may state a little off.
static void require_probabilities(ew_node* node, const lanes_step* step, float steps, int32_t zero_point) {
  const float error = step->lanes.output.scale * steps - 1;
  ew_supported(node, error < 0.01F && error > -0.01F && step->lanes.output.zero_point == zero_point && step->beta > 0,
               "its output's quantisation, or its beta");
}

static void set_factor_to_q5(lanes_step* step) {
  step->factor = ew_factor_of((double)step->beta * (double)step->lanes.input.scale * (1 << 25));
  ++step->factor.shift;
}

static void prepare_softmax_int8(ew_node* node) {
  lanes_step* step = prepare_softmax(node);
  const ew_format* output = &step->lanes.output;
  if (!ew_types_fit(node, ew_is_quantized(&node->input) && ew_is_quantized(&node->output))) return;
  require_probabilities(node, step, (float)(output->max - output->min + 1), output->min);
  set_factor_to_q5(step);
  if (ew_suits_softmax_rows(&step->lanes)) step->extra = ew_node_scratch(node, 4 * EW_POWERS);
}

static double one_over_one_plus(double x) { return 1 / (1 + x); }

/// As SampledFunction on the host: each sample takes on half of the error that interpolation makes midway to the next.
static void sample(double (*function)(double), double first, double last, int16_t* samples) {
  const double step = (last - first) / 512;
  for (int32_t i = 0; i <= 512; ++i) {
    const double x = first + i * step;
    double value = round(function(x) * 32768);
    if (i < 512)
      value -= round((round((value + function(x + step) * 32768) / 2) - round(function(x + step / 2) * 32768)) / 2);
    samples[i] = (int16_t)ew_saturate((int32_t)value, 16);
  }
}

static void prepare_softmax_int16(ew_node* node) {
  lanes_step* step = prepare_softmax(node);
  ew_types_fit(node, node->input.tensor.type == node->output.tensor.type);
  require_probabilities(node, step, 32768, 0);
  step->factor = ew_factor_of((double)(step->lanes.input.scale * step->beta) / (10.0 / 65535));
  int16_t* tables = (int16_t*)ew_node_table(node, 2 * 513 * sizeof(int16_t), &step->extra);
  if (tables == NULL) return;
  sample(exp, -10, 0, tables);
  sample(one_over_one_plus, 0, 1, tables + 513);
}

static void prepare_softmax_float32(ew_node* node) {
  prepare_softmax(node);
  ew_types_fit(node, node->input.tensor.type == node->output.tensor.type);
}

static void run_softmax_int8(const void* data, ew_memory* memory) {
  const lanes_step* step = (const lanes_step*)data;
  if (!ew_suits_softmax_rows(&step->lanes)) {
    ew_softmax_8(&step->lanes, &step->factor, ew_at(memory, step->input), ew_at(memory, step->output));
    return;
  }
  int32_t* powers = (int32_t*)ew_at(memory, step->extra);
  ew_fill_powers(&step->factor, powers);
  ew_softmax_rows_s8(&step->lanes, powers, (const int8_t*)ew_at(memory, step->input),
                     (int8_t*)ew_at(memory, step->output));
}

static void run_softmax_int16(const void* data, ew_memory* memory) {
  const lanes_step* step = (const lanes_step*)data;
  const int16_t* tables = (const int16_t*)ew_at(memory, step->extra);
  ew_softmax_16(&step->lanes, &step->factor, tables, tables + 513, (const int16_t*)ew_at(memory, step->input),
                (int16_t*)ew_at(memory, step->output));
}

static void run_softmax_float32(const void* data, ew_memory* memory) {
  const lanes_step* step = (const lanes_step*)data;
  ew_softmax_real(&step->lanes, step->beta, expf, NULL, ew_at(memory, step->input), ew_at(memory, step->output));
}

EW_OPERATOR(ew_softmax_int8, kSoftmax, "SOFTMAX", EW_INT8, 9, EW_IN_PLACE, prepare_softmax_int8, run_softmax_int8, NULL,
            NULL)
EW_OPERATOR(ew_softmax_int16, kSoftmax, "SOFTMAX", EW_INT16, 9, EW_IN_PLACE, prepare_softmax_int16, run_softmax_int16,
            NULL, NULL)
EW_OPERATOR(ew_softmax_float32, kSoftmax, "SOFTMAX", EW_FLOAT32, 9, EW_IN_PLACE, prepare_softmax_float32,
            run_softmax_float32, NULL, NULL)

/// For float32 or int8, and an output of the same type and size.
static lanes_step* prepare_last_axis(ew_node* node) {
  lanes_step* step = prepare_softmax(node);
  const int32_t type = node->input.tensor.type;
  ew_types_fit(node, type == node->output.tensor.type &&
                         (type == EW_FLOAT32 || (type == EW_INT8 && ew_is_quantized(&node->input))));
  return step;
}

static void prepare_log_softmax(ew_node* node) {
  lanes_step* step = prepare_last_axis(node);
  if (step->lanes.input.type == EW_FLOAT32) return;
  require_probabilities(node, step, 16, INT8_MAX);
  set_factor_to_q5(step);
}

static void run_log_softmax(const void* data, ew_memory* memory) {
  const lanes_step* step = (const lanes_step*)data;
  if (step->lanes.input.type == EW_FLOAT32) {
    ew_softmax_real(&step->lanes, 1, expf, logf, ew_at(memory, step->input), ew_at(memory, step->output));
  } else {
    ew_log_softmax_8(&step->lanes, &step->factor, ew_at(memory, step->input), ew_at(memory, step->output));
  }
}

static void prepare_unit_length(ew_node* node) {
  prepare_last_axis(node);
  ew_supported(node, ew_option(node, 0, 1, 0) == 0, "a fused activation");
}

static void run_unit_length(const void* data, ew_memory* memory) {
  const lanes_step* step = (const lanes_step*)data;
  if (step->lanes.input.type == EW_FLOAT32) {
    ew_unit_length_f32(&step->lanes, (const float*)ew_at(memory, step->input), (float*)ew_at(memory, step->output));
  } else {
    ew_unit_length_s8(&step->lanes, (const int8_t*)ew_at(memory, step->input), (int8_t*)ew_at(memory, step->output));
  }
}

EW_OPERATOR(ew_log_softmax, 50, "LOG_SOFTMAX", EW_ANY_TYPE, 0, EW_IN_PLACE, prepare_log_softmax, run_log_softmax, NULL,
            NULL)
EW_OPERATOR(ew_l2_normalization, 11, "L2_NORMALIZATION", EW_ANY_TYPE, 12, EW_IN_PLACE, prepare_unit_length,
            run_unit_length, NULL, NULL)

/// The number that the second input holds.
static int32_t read_parameter(ew_node* node) {
  ew_operand parameter;
  ew_node_input(node, 1, 1, &parameter);
  return ew_node_integer(node, &parameter, 0);
}

static int is_index(const ew_operand* operand) {
  return operand->tensor.type == EW_INT32 || operand->tensor.type == EW_INT64;
}

static void prepare_extreme(ew_node* node) {
  const lanes_step* step = prepare_lanes(node, read_parameter(node));
  ew_types_fit(node, is_index(&node->output));
  ew_shapes_fit(node, node->output.elements == step->lanes.outer * step->lanes.inner);
}

static void run_extreme(const void* data, ew_memory* memory) {
  const lanes_step* step = (const lanes_step*)data;
  ew_find_extreme(&step->lanes, memory->op->code == kArgMax, 0, ew_at(memory, step->input),
                  ew_at(memory, step->output));
}

static void prepare_top_values(ew_node* node) {
  lanes_step* step = prepare_lanes(node, -1);
  ew_operand positions;
  ew_node_output(node, 1, &positions);
  step->extra = positions.place;
  step->options = read_parameter(node);
  step->lanes.output.type = positions.tensor.type;
  ew_types_fit(node, is_index(&positions) && node->input.tensor.type == node->output.tensor.type);
  ew_shapes_fit(node, step->options <= step->lanes.length && positions.elements == node->output.elements &&
                          positions.elements == (int64_t)step->lanes.outer * step->options);
}

static void run_top_values(const void* data, ew_memory* memory) {
  const lanes_step* step = (const lanes_step*)data;
  ew_top_values(&step->lanes, step->options, 1, ew_at(memory, step->input), ew_at(memory, step->output),
                ew_at(memory, step->extra));
}

enum { kExclusive = 1, kReverse = 2, kQuantized = 4 };

static void prepare_running_sums(ew_node* node) {
  lanes_step* step = prepare_lanes(node, read_parameter(node));
  step->options = (ew_option(node, 0, 1, 0) ? kExclusive : 0) | (ew_option(node, 1, 1, 0) ? kReverse : 0) |
                  (ew_is_quantized(&node->input) ? kQuantized : 0);
  ew_types_fit(node, node->input.tensor.type == node->output.tensor.type);
  ew_shapes_fit(node, node->input.elements == node->output.elements);
}

static void run_running_sums(const void* data, ew_memory* memory) {
  const lanes_step* step = (const lanes_step*)data;
  ew_running_sums(&step->lanes, step->options & kQuantized, step->options & kExclusive, step->options & kReverse,
                  ew_at(memory, step->input), ew_at(memory, step->output));
}

EW_OPERATOR(ew_arg_max, kArgMax, "ARG_MAX", EW_ANY_TYPE, 0, EW_APART, prepare_extreme, run_extreme, NULL, NULL)
EW_OPERATOR(ew_arg_min, 79, "ARG_MIN", EW_ANY_TYPE, 0, EW_APART, prepare_extreme, run_extreme, NULL, NULL)
EW_OPERATOR(ew_topk_v2, 48, "TOPK_V2", EW_ANY_TYPE, 0, EW_SEVERAL_OUTPUTS, prepare_top_values, run_top_values, NULL,
            NULL)
EW_OPERATOR(ew_cumsum, 128, "CUMSUM", EW_ANY_TYPE, 102, EW_IN_PLACE, prepare_running_sums, run_running_sums, NULL, NULL)
