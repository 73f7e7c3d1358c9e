// Pools, and reductions over axes.
#include <math.h>

#include "micro/interpreter/node.h"
#include "micro/kernels/pool.h"
#include "micro/kernels/reduce.h"

enum { kAveragePool2d = 1, kMaxPool2d = 17 };

typedef struct {
  ew_pool pool;
  ew_ref input, output;
  float bounds[2];
} pool_step;

static void prepare_pool(ew_node* node) {
  pool_step* step = (pool_step*)ew_node_step(node, sizeof(pool_step));
  const ew_window* window = &step->pool.window;
  step->pool.window = ew_window_of(node, ew_option(node, 4, 4, 0), ew_option(node, 3, 4, 0), 1, 1);
  step->pool.average = node->op->code != kMaxPool2d;
  step->pool.output = ew_format_of(node, &node->output);
  ew_activate(node, ew_option(node, 5, 1, 0), &step->pool.output, step->bounds);
  step->input = node->input.place;
  step->output = node->output.place;
  ew_types_fit(node, node->input.tensor.type == node->output.tensor.type);
  ew_shapes_fit(node, window->input_channels == window->output_channels);
  const int32_t size = node->input.element_size;
  ew_supported(node, !step->pool.average || size > 2 || window->y.size * window->x.size < 1 << (31 - 8 * size),
               "an average over so many values");
}

static void run_pool_int8(const void* data, ew_memory* memory) {
  const pool_step* step = (const pool_step*)data;
  ew_pool_s8(&step->pool, ew_at(memory, step->input), ew_at(memory, step->output));
}

static void run_pool_int16(const void* data, ew_memory* memory) {
  const pool_step* step = (const pool_step*)data;
  ew_pool_integer(&step->pool, ew_at(memory, step->input), ew_at(memory, step->output));
}

static void run_pool_float32(const void* data, ew_memory* memory) {
  const pool_step* step = (const pool_step*)data;
  ew_pool_real(&step->pool, &step->pool.output, step->bounds[0], step->bounds[1], ew_at(memory, step->input),
               ew_at(memory, step->output));
}

static void run_l2_pool(const void* data, ew_memory* memory) {
  const pool_step* step = (const pool_step*)data;
  const ew_window* window = &step->pool.window;
  const float* input = (const float*)ew_at(memory, step->input);
  float* output = (float*)ew_at(memory, step->output);
  for (ew_pixel pixel = {0, 0, 0}; pixel.image < window->batch; ew_next_pixel(window, &pixel)) {
    const ew_pool_area area = ew_pool_area_at(&step->pool, &pixel);
    for (int32_t c = 0; c < window->input_channels; ++c) {
      float squares = 0;
      for (int32_t tap = 0; tap < area.rows * area.columns; ++tap) {
        const float x = input[area.start + tap / area.columns * ew_row_step(window) +
                              tap % area.columns * ew_column_step(window) + c];
        squares += x * x;
      }
      *output++ = ew_clamp_real(sqrtf(squares / (float)area.divisor), step->bounds[0], step->bounds[1]);
    }
  }
}

#define EW_POOL(symbol, code, name, type, run) \
  EW_OPERATOR(symbol, code, name, type, 5, EW_APART, prepare_pool, run, NULL, NULL)
#define EW_POOLS(symbol, code, name)                            \
  EW_POOL(symbol##_int8, code, name, EW_INT8, run_pool_int8)    \
  EW_POOL(symbol##_int16, code, name, EW_INT16, run_pool_int16) \
  EW_POOL(symbol##_float32, code, name, EW_FLOAT32, run_pool_float32)

EW_POOLS(ew_average_pool_2d, kAveragePool2d, "AVERAGE_POOL_2D")
EW_POOLS(ew_max_pool_2d, kMaxPool2d, "MAX_POOL_2D")
EW_POOL(ew_l2_pool_2d, 12, "L2_POOL_2D", EW_FLOAT32, run_l2_pool)

typedef struct {
  ew_reduction reduction;
  ew_ref input, output;
  ew_factor factor;  ///< Zeros unless quantised values are added up.
} reduce_step;

static int32_t kind_of(const ew_operator* op) { return *(const int32_t*)op->detail; }

static void prepare_reduction(ew_node* node) {
  reduce_step* step = (reduce_step*)ew_node_step(node, sizeof(reduce_step));
  const ew_tensor* input = &node->input.tensor;
  const int32_t kind = kind_of(node->op);
  const ew_reduction whole = {1, 1, 1, 1, 1, ew_any_format(node, &node->input), ew_any_format(node, &node->output)};
  ew_reduction* reduction = &step->reduction;
  *reduction = whole;
  step->input = node->input.place;
  step->output = node->output.place;
  ew_operand axes;
  ew_node_input(node, 1, 1, &axes);
  int32_t reduced = 0;
  for (int32_t i = 0; i < axes.elements && input->rank > 0; ++i) {
    reduced |= 1 << ew_node_axis(node, ew_node_integer(node, &axes, i), input->rank);
  }
  for (int32_t axis = input->rank - 1; axis >= 0; --axis) {
    ew_supported(node, ew_reduction_add(reduction, input->shape[axis], reduced >> axis & 1),
                 "three separate runs of axes");
  }
  const int is_quantized = ew_is_quantized(&node->input);
  ew_shapes_fit(node, ew_result_count(reduction) == node->output.elements);
  ew_types_fit(node, input->type == node->output.tensor.type && !(is_quantized && kind == EW_REDUCE_PRODUCT));
  // An int16 sum that keeps its scale wraps, as in TensorFlow 2.19.
  const int is_plain =
      kind == EW_REDUCE_SUM && input->type == EW_INT16 && memcmp(&whole.input, &whole.output, sizeof(ew_format)) == 0;
  if (!is_quantized || kind > EW_REDUCE_MEAN || is_plain) return;
  // A mean's multiplier is divided, and truncated, after as large a shift as keeps it within 32 bits.
  const uint32_t count = kind == EW_REDUCE_MEAN ? (uint32_t)(reduction->runs * reduction->length) : 1;
  const ew_factor factor = ew_factor_of((double)whole.input.scale / (double)whole.output.scale);
  const int32_t shift = ew_min(31 - ew_leading_zeros(count), 31 + factor.shift);
  step->factor.multiplier = (int32_t)(((uint64_t)factor.multiplier << shift) / count);
  step->factor.shift = factor.shift - shift;
  ew_supported(node, step->factor.multiplier != 0, "scales that are so far apart");
}

static void run_reals(const void* data, ew_memory* memory) {
  const reduce_step* step = (const reduce_step*)data;
  ew_reduce_real(&step->reduction, (int)kind_of(memory->op), ew_at(memory, step->input), ew_at(memory, step->output));
}

static void run_integers(const void* data, ew_memory* memory) {
  const reduce_step* step = (const reduce_step*)data;
  if (step->factor.multiplier != 0) {
    ew_sum_quantized(&step->reduction, &step->factor, ew_at(memory, step->input), ew_at(memory, step->output));
  } else {
    ew_reduce_integer(&step->reduction, (int)kind_of(memory->op), ew_at(memory, step->input),
                      ew_at(memory, step->output));
  }
}

static void run_any(const void* step, ew_memory* memory) {
  (((const reduce_step*)step)->reduction.input.type == EW_FLOAT32 ? run_reals : run_integers)(step, memory);
}

static const int32_t kKinds[] = {EW_REDUCE_SUM, EW_REDUCE_MEAN, EW_REDUCE_PRODUCT, EW_REDUCE_MIN, EW_REDUCE_MAX};

#define EW_REDUCTION(symbol, code, name, type, kind, run) \
  EW_OPERATOR(symbol, code, name, type, 27, EW_APART, prepare_reduction, run, NULL, kKinds + (kind))

EW_REDUCTION(ew_mean_int8, 40, "MEAN", EW_INT8, EW_REDUCE_MEAN, run_integers)
EW_REDUCTION(ew_mean_int16, 40, "MEAN", EW_INT16, EW_REDUCE_MEAN, run_integers)
EW_REDUCTION(ew_mean_integers, 40, "MEAN", EW_WIDE_INTEGERS, EW_REDUCE_MEAN, run_integers)
EW_REDUCTION(ew_mean_float32, 40, "MEAN", EW_FLOAT32, EW_REDUCE_MEAN, run_reals)
EW_REDUCTION(ew_sum, 74, "SUM", EW_ANY_TYPE, EW_REDUCE_SUM, run_any)
EW_REDUCTION(ew_reduce_prod, 81, "REDUCE_PROD", EW_ANY_TYPE, EW_REDUCE_PRODUCT, run_any)
EW_REDUCTION(ew_reduce_min, 89, "REDUCE_MIN", EW_ANY_TYPE, EW_REDUCE_MIN, run_any)
EW_REDUCTION(ew_reduce_max, 82, "REDUCE_MAX", EW_ANY_TYPE, EW_REDUCE_MAX, run_any)
EW_REDUCTION(ew_reduce_all, 140, "REDUCE_ALL", EW_BOOL, EW_REDUCE_MIN, run_integers)
EW_REDUCTION(ew_reduce_any, 91, "REDUCE_ANY", EW_BOOL, EW_REDUCE_MAX, run_integers)
