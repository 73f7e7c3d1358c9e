// SVDF: each filter takes a feature from the input, remembers its last few values, and weighs those over time.
#include "micro/interpreter/node.h"
#include "micro/kernels/loops.h"

typedef struct {
  int32_t batch, depth, units, rank, memory;
  ew_ref input, feature_weights, time_weights, bias, state, output;
  int32_t input_offset;
  ew_format remembered, result;
  ew_factor to_state, to_output;
  float bounds[2];
} svdf_step;

static void prepare(ew_node* node) {
  enum { kFeatureWeights = 1, kTimeWeights, kBias, kState };
  svdf_step* step = (svdf_step*)ew_node_step(node, sizeof(svdf_step));
  ew_operand features, times, bias, state;
  ew_node_input(node, kFeatureWeights, 1, &features);
  ew_node_input(node, kTimeWeights, 1, &times);
  ew_node_input(node, kBias, 0, &bias);
  ew_read_operand(node->reader, ew_item(node->reader, node->inputs, kState), &state);
  const int32_t type = node->input.tensor.type, filters = features.tensor.shape[0];
  const int is_real = type == EW_FLOAT32;
  step->depth = ew_depth(&node->input);
  step->batch = node->input.elements / step->depth;
  step->rank = ew_max(ew_option(node, 0, 4, 0), 1);
  step->units = filters / step->rank;
  step->memory = ew_depth(&times);
  ew_types_fit(
      node, features.tensor.type == type && node->output.tensor.type == type &&
                state.tensor.type == times.tensor.type &&
                (is_real ? times.tensor.type == type : times.tensor.type == EW_INT8 || times.tensor.type == EW_INT16) &&
                (bias.index == -1 || bias.tensor.type == (is_real ? EW_FLOAT32 : EW_INT32)) && state.is_variable);
  ew_shapes_fit(node, filters % step->rank == 0 && features.elements == (int64_t)filters * step->depth &&
                          times.elements == (int64_t)filters * step->memory &&
                          state.elements == (int64_t)step->batch * times.elements &&
                          node->output.elements == (int64_t)step->batch * step->units &&
                          (bias.index == -1 || bias.elements == step->units));
  step->input = node->input.place;
  step->feature_weights = features.place;
  step->time_weights = times.place;
  step->bias = bias.place;
  step->output = node->output.place;
  ew_node_state(node, (int32_t)state.tensor.bytes, &step->state);
  const ew_format input = ew_format_of(node, &node->input);
  step->input_offset = -input.zero_point;
  step->remembered = ew_format_of(node, &state);
  step->result = ew_format_of(node, &node->output);
  step->to_state = ew_factor_of((double)(input.scale * ew_format_of(node, &features).scale / step->remembered.scale));
  step->to_output =
      ew_factor_of((double)(step->remembered.scale * ew_format_of(node, &times).scale / step->result.scale));
  // TFLite's integer kernel leaves the activation to the output's range.
  if (is_real) ew_activate(node, ew_option(node, 1, 1, 0), &step->result, step->bounds);
}

/// Moves every filter's values along by one. Each filter's newest place then needs writing.
static void* age_state(const svdf_step* step, const ew_memory* memory) {
  const size_t size = (size_t)ew_size_of(step->remembered.type);
  char* state = (char*)ew_at(memory, step->state);
  return memmove(state, state + size, (size_t)(step->batch * step->units * step->rank * step->memory - 1) * size);
}

static void run_int8(const void* data, ew_memory* memory) {
  const svdf_step* step = (const svdf_step*)data;
  const int32_t type = step->remembered.type, span = step->rank * step->memory;
  const int32_t* bias = (const int32_t*)ew_at(memory, step->bias);
  void* state = age_state(step, memory);
  for (int32_t i = 0; i < step->batch * step->units; ++i) {
    const int32_t unit = i % step->units;
    for (int32_t filter = 0; filter < step->rank; ++filter) {
      int32_t feature;
      ew_row_sums((const int8_t*)ew_at(memory, step->input) + i / step->units * step->depth, step->input_offset,
                  (const int8_t*)ew_at(memory, step->feature_weights) + (unit * step->rank + filter) * step->depth, 0,
                  step->depth, NULL, 1, &feature, 1);
      ew_store(type, state, i * span + (filter + 1) * step->memory - 1,
               ew_from_steps(&step->remembered, ew_apply(feature, step->to_state.multiplier, step->to_state.shift)));
    }
    int32_t sum = bias != NULL ? bias[unit] : 0;
    for (int32_t k = 0; k < span; ++k) {
      const int32_t value = ew_load(type, state, i * span + k) - step->remembered.zero_point;
      sum = ew_wrapping_add(sum, value * ew_load(type, ew_at(memory, step->time_weights), unit * span + k));
    }
    ((int8_t*)ew_at(memory, step->output))[i] =
        (int8_t)ew_from_steps(&step->result, ew_apply(sum, step->to_output.multiplier, step->to_output.shift));
  }
}

static float product_of(const float* a, const float* b, int32_t count) {
  float sum = 0;
  for (int32_t i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

static void run_float32(const void* data, ew_memory* memory) {
  const svdf_step* step = (const svdf_step*)data;
  const int32_t span = step->rank * step->memory;
  const float* bias = (const float*)ew_at(memory, step->bias);
  float* state = (float*)age_state(step, memory);
  for (int32_t i = 0; i < step->batch * step->units; ++i, state += span) {
    const int32_t unit = i % step->units;
    for (int32_t filter = 0; filter < step->rank; ++filter) {
      state[(filter + 1) * step->memory - 1] = product_of(
          (const float*)ew_at(memory, step->input) + i / step->units * step->depth,
          (const float*)ew_at(memory, step->feature_weights) + (unit * step->rank + filter) * step->depth, step->depth);
    }
    const float sum = product_of(state, (const float*)ew_at(memory, step->time_weights) + unit * span, span);
    ((float*)ew_at(memory, step->output))[i] =
        ew_clamp_real(bias != NULL ? sum + bias[unit] : sum, step->bounds[0], step->bounds[1]);
  }
}

static void reset(const void* data, ew_memory* memory) {
  const svdf_step* step = (const svdf_step*)data;
  ew_fill(&step->remembered.zero_point, ew_size_of(step->remembered.type), ew_at(memory, step->state),
          step->batch * step->units * step->rank * step->memory);
}

EW_OPERATOR(ew_svdf_int8, 27, "SVDF", EW_INT8, 6, EW_APART, prepare, run_int8, reset, NULL)
EW_OPERATOR(ew_svdf_float32, 27, "SVDF", EW_FLOAT32, 6, EW_APART, prepare, run_float32, reset, NULL)
