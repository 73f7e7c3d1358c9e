// Pools, MEAN and SOFTMAX.
#include "micro/interpreter/node.h"
#include "micro/kernels/pool.h"
#include "micro/kernels/real_softmax.h"
#include "micro/kernels/softmax.h"

enum { kAveragePool2d = 1, kMaxPool2d = 17, kSoftmax = 25, kMean = 40 };

typedef struct {
  ew_pool pool;
  ew_ref input, output;
  float bounds[2];
} pool_step;

static void require_same_type(ew_node* node) {
  ew_supported(node, node->input.tensor.type == node->output.tensor.type, "this mix of types");
}

static void prepare_pool(ew_node* node) {
  pool_step* step = (pool_step*)ew_node_step(node, sizeof(pool_step));
  const ew_window* window = &step->pool.window;
  step->pool.window = ew_window_of(node, ew_option(node, 4, 4, 0), ew_option(node, 3, 4, 0), 1, 1);
  step->pool.average = node->op->code == kAveragePool2d;
  step->pool.output = ew_format_of(node, &node->output);
  ew_activate(node, ew_option(node, 5, 1, 0), &step->pool.output, step->bounds);
  step->input = node->input.place;
  step->output = node->output.place;
  require_same_type(node);
  ew_shapes_fit(node, window->input_channels == window->output_channels);
  const int32_t size = node->input.element_size;
  ew_supported(node, !step->pool.average || size > 2 || window->y.size * window->x.size < 1 << (31 - 8 * size),
               "an average over so many values");
}

static void run_pool_int8(const void* data, const ew_memory* memory) {
  const pool_step* step = (const pool_step*)data;
  ew_pool_s8(&step->pool, ew_at(memory, step->input), ew_at(memory, step->output));
}

static void run_pool_int16(const void* data, const ew_memory* memory) {
  const pool_step* step = (const pool_step*)data;
  ew_pool_integer(&step->pool, ew_at(memory, step->input), ew_at(memory, step->output));
}

static void run_pool_float32(const void* data, const ew_memory* memory) {
  const pool_step* step = (const pool_step*)data;
  ew_pool_real(&step->pool, &step->pool.output, step->bounds[0], step->bounds[1], ew_at(memory, step->input),
               ew_at(memory, step->output));
}

typedef struct {
  ew_lanes lanes;
  ew_ref input, output, tables;
  ew_factor factor;
  float beta;
} lanes_step;

/// Along the axes from `first` to `last`.
static lanes_step* prepare_lanes(ew_node* node, int32_t first, int32_t last) {
  lanes_step* step = (lanes_step*)ew_node_step(node, sizeof(lanes_step));
  ew_lanes* lanes = &step->lanes;
  lanes->outer = lanes->length = lanes->inner = 1;
  for (int32_t i = 0; i < node->input.tensor.rank; ++i) {
    *(i < first ? &lanes->outer : i <= last ? &lanes->length : &lanes->inner) *= node->input.tensor.shape[i];
  }
  lanes->input = ew_format_of(node, &node->input);
  lanes->output = ew_format_of(node, &node->output);
  step->input = node->input.place;
  step->output = node->output.place;
  return step;
}

static void prepare_mean(ew_node* node) {
  const ew_tensor* input = &node->input.tensor;
  ew_operand axes;
  ew_node_input(node, 1, 1, &axes);
  int32_t first = input->rank, last = -1;
  for (int32_t i = 0; i < axes.elements; ++i) {
    int32_t axis = ew_node_integer(node, &axes, i);
    if (!ew_shapes_fit(node, axis >= -input->rank && axis < input->rank)) return;
    if (axis < 0) axis += input->rank;
    if (input->shape[axis] > 1) {
      first = ew_min(first, axis);
      last = ew_max(last, axis);
    }
  }
  lanes_step* step = prepare_lanes(node, first, last);
  require_same_type(node);
  ew_supported(node, step->lanes.outer * step->lanes.inner == node->output.elements, "axes that are not neighbours");
  // The multiplier is divided, and truncated, after as large a shift as keeps it within 32 bits.
  const ew_factor whole = ew_factor_of((double)step->lanes.input.scale / (double)step->lanes.output.scale);
  const int32_t shift = ew_min(31 - ew_leading_zeros((uint32_t)step->lanes.length), 31 + whole.shift);
  step->factor.multiplier = (int32_t)(((uint64_t)whole.multiplier << shift) / (uint32_t)step->lanes.length);
  step->factor.shift = whole.shift - shift;
}

static void run_mean_integer(const void* data, const ew_memory* memory) {
  const lanes_step* step = (const lanes_step*)data;
  ew_sum_integer(&step->lanes, &step->factor, ew_at(memory, step->input), ew_at(memory, step->output));
}

static void run_mean_float32(const void* data, const ew_memory* memory) {
  const lanes_step* step = (const lanes_step*)data;
  ew_reduce_real(&step->lanes, EW_REDUCE_MEAN, ew_at(memory, step->input), ew_at(memory, step->output));
}

static lanes_step* prepare_softmax(ew_node* node) {
  lanes_step* step = prepare_lanes(node, node->input.tensor.rank - 1, EW_MAX_RANK);
  step->beta = ew_real_option(node, 0);
  ew_shapes_fit(node, node->input.elements == node->output.elements);
  return step;
}

/// The integer recipes write one fixed quantisation, which a file may state a little off.
static void require_probabilities(ew_node* node, const lanes_step* step, float steps, int32_t zero_point) {
  const float error = step->lanes.output.scale * steps - 1;
  ew_supported(node, error < 0.01F && error > -0.01F && step->lanes.output.zero_point == zero_point && step->beta > 0,
               "its output's quantisation, or its beta");
}

static void prepare_softmax_int8(ew_node* node) {
  lanes_step* step = prepare_softmax(node);
  const ew_format* output = &step->lanes.output;
  ew_supported(node, output->type != EW_FLOAT32, "this mix of types");
  require_probabilities(node, step, (float)(output->max - output->min + 1), output->min);
  step->factor = ew_factor_of((double)step->beta * (double)step->lanes.input.scale * (1 << 25));
  ++step->factor.shift;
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
  require_same_type(node);
  require_probabilities(node, step, 32768, 0);
  step->factor = ew_factor_of((double)(step->lanes.input.scale * step->beta) / (10.0 / 65535));
  int16_t* tables = (int16_t*)ew_node_table(node, 2 * 513 * sizeof(int16_t), &step->tables);
  if (tables == NULL) return;
  sample(exp, -10, 0, tables);
  sample(one_over_one_plus, 0, 1, tables + 513);
}

static void prepare_softmax_float32(ew_node* node) {
  prepare_softmax(node);
  require_same_type(node);
}

static void run_softmax_int8(const void* data, const ew_memory* memory) {
  const lanes_step* step = (const lanes_step*)data;
  ew_softmax_8(&step->lanes, &step->factor, ew_at(memory, step->input), ew_at(memory, step->output));
}

static void run_softmax_int16(const void* data, const ew_memory* memory) {
  const lanes_step* step = (const lanes_step*)data;
  const int16_t* tables = (const int16_t*)ew_at(memory, step->tables);
  ew_softmax_16(&step->lanes, &step->factor, tables, tables + 513, (const int16_t*)ew_at(memory, step->input),
                (int16_t*)ew_at(memory, step->output));
}

static void run_softmax_float32(const void* data, const ew_memory* memory) {
  const lanes_step* step = (const lanes_step*)data;
  ew_softmax_real(&step->lanes, step->beta, expf, NULL, ew_at(memory, step->input), ew_at(memory, step->output));
}

#define EW_POOL_OPERATORS(symbol, code, name)                                                          \
  const ew_operator symbol##_int8 = {code, name, EW_INT8, 5, 0, prepare_pool, run_pool_int8, NULL};    \
  const ew_operator symbol##_int16 = {code, name, EW_INT16, 5, 0, prepare_pool, run_pool_int16, NULL}; \
  const ew_operator symbol##_float32 = {code, name, EW_FLOAT32, 5, 0, prepare_pool, run_pool_float32, NULL};

EW_POOL_OPERATORS(ew_average_pool_2d, kAveragePool2d, "AVERAGE_POOL_2D")
EW_POOL_OPERATORS(ew_max_pool_2d, kMaxPool2d, "MAX_POOL_2D")

const ew_operator ew_mean_int8 = {kMean, "MEAN", EW_INT8, 27, 0, prepare_mean, run_mean_integer, NULL};
const ew_operator ew_mean_int16 = {kMean, "MEAN", EW_INT16, 27, 0, prepare_mean, run_mean_integer, NULL};
const ew_operator ew_mean_float32 = {kMean, "MEAN", EW_FLOAT32, 27, 0, prepare_mean, run_mean_float32, NULL};
const ew_operator ew_softmax_int8 = {kSoftmax, "SOFTMAX", EW_INT8, 9, 1, prepare_softmax_int8, run_softmax_int8, NULL};
const ew_operator ew_softmax_int16 = {kSoftmax,          "SOFTMAX", EW_INT16, 9, 1, prepare_softmax_int16,
                                      run_softmax_int16, NULL};
const ew_operator ew_softmax_float32 = {
    kSoftmax, "SOFTMAX", EW_FLOAT32, 9, 1, prepare_softmax_float32, run_softmax_float32, NULL};
