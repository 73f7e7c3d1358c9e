// Functions of each element, of one tensor or two, and changes of type.
#include <math.h>

#include "micro/interpreter/node.h"
#include "micro/kernels/add.h"
#include "micro/kernels/binary.h"
#include "micro/kernels/unary.h"

enum {
  kAdd = 0,
  kDequantize = 6,
  kLogistic = 14,
  kMul = 18,
  kRelu = 19,
  kRelu6 = 21,
  kTanh = 28,
  kSub = 41,
  kLeakyRelu = 98,
  kQuantize = 114
};

/// A sum that ew_add_s8 can do has only this part, with its coarser operand as `a`.
typedef struct {
  ew_ref a, b, output;
  int32_t quick_count;  ///< 0 for the others.
  ew_add add;
} quick_step;

typedef struct {
  ew_ref a, b, output;
  int32_t quick_count;
  ew_binary binary;
  ew_recipe recipe;
  float bounds[2];
} binary_step;

static void prepare_broadcast(ew_node* node, const ew_tensor* a, const ew_tensor* b, ew_walk* walk) {
  const ew_tensor* output = &node->output.tensor;
  ew_shapes_fit(node, output->rank == ew_max(a->rank, b->rank));
  for (int32_t back = 1, a_step = 1, b_step = 1; back <= output->rank; ++back) {
    const int32_t length = output->shape[output->rank - back];
    const int32_t in_a = back <= a->rank ? a->shape[a->rank - back] : 1,
                  in_b = back <= b->rank ? b->shape[b->rank - back] : 1;
    ew_shapes_fit(node, length == ew_max(in_a, in_b) && (in_a == in_b || ew_min(in_a, in_b) == 1));
    ew_supported(node, ew_walk_add(walk, length, in_a > 1 ? a_step : 0, in_b > 1 ? b_step : 0),
                 "broadcasting over 6 axes");
    a_step *= in_a;
    b_step *= in_b;
  }
}

static void prepare_recipe(int32_t code, const ew_binary* binary, ew_recipe* recipe) {
  recipe->kind = code == kAdd ? EW_ADD : code == kSub ? EW_SUB : EW_MUL;
  if (binary->a.type == EW_FLOAT32) return;
  const float a = binary->a.scale, b = binary->b.scale;
  const double common = 2 * (double)(a > b ? a : b);
  recipe->left_shift = binary->a.type == EW_INT8 ? 20 : 15;
  recipe->a = ew_factor_of((double)a / common);
  recipe->b = ew_factor_of((double)b / common);
  recipe->result = ew_factor_of(code == kMul ? (double)(a * b / binary->output.scale)
                                             : common / (1 << recipe->left_shift) / (double)binary->output.scale);
}

static void prepare_binary(ew_node* node) {
  const ew_operand* a = &node->input;
  ew_operand b;
  ew_node_input(node, 1, 1, &b);
  ew_supported(node, a->tensor.type == b.tensor.type && a->tensor.type == node->output.tensor.type,
               "this mix of types");
  binary_step step;
  memset(&step, 0, sizeof(step));
  step.a = a->place;
  step.b = b.place;
  step.output = node->output.place;
  step.binary.a = ew_format_of(node, a);
  step.binary.b = ew_format_of(node, &b);
  step.binary.output = ew_format_of(node, &node->output);
  ew_activate(node, ew_option(node, 0, 1, 0), &step.binary.output, step.bounds);
  prepare_broadcast(node, &a->tensor, &b.tensor, &step.binary.walk);
  prepare_recipe(node->op->code, &step.binary, &step.recipe);

  const int swaps = a->tensor.scale < b.tensor.scale;
  quick_step quick;
  quick.a = swaps ? step.b : step.a;
  quick.b = swaps ? step.a : step.b;
  quick.output = step.output;
  quick.quick_count = node->output.elements;
  quick.add.coarse_zero_point = (swaps ? &b : a)->tensor.zero_point;
  quick.add.fine_zero_point = (swaps ? a : &b)->tensor.zero_point;
  quick.add.output = step.binary.output;
  if (node->op == &ew_add_int8 && a->elements == quick.quick_count && b.elements == quick.quick_count &&
      ew_add_set_factors(&quick.add, swaps ? step.recipe.a : step.recipe.b, step.recipe.result)) {
    *(quick_step*)ew_node_step(node, sizeof(quick)) = quick;
  } else {
    *(binary_step*)ew_node_step(node, sizeof(step)) = step;
  }
}

static void run_binary_quantized(const void* data, const ew_memory* memory) {
  const binary_step* step = (const binary_step*)data;
  ew_binary_quantized(&step->binary, &step->recipe, ew_at(memory, step->a), ew_at(memory, step->b),
                      ew_at(memory, step->output));
}

static void run_add_int8(const void* data, const ew_memory* memory) {
  const quick_step* step = (const quick_step*)data;
  if (ew_load_word((const char*)data + offsetof(quick_step, quick_count)) == 0) {
    run_binary_quantized(data, memory);
  } else {
    ew_add_s8(&step->add, (const int8_t*)ew_at(memory, step->a), (const int8_t*)ew_at(memory, step->b),
              (int8_t*)ew_at(memory, step->output), step->quick_count);
  }
}

static float sum_of(float a, float b) { return a + b; }
static float difference_of(float a, float b) { return a - b; }
static float product_of(float a, float b) { return a * b; }

static void run_binary_float32(const void* data, const ew_memory* memory) {
  const binary_step* step = (const binary_step*)data;
  ew_binary_real(&step->binary,
                 step->recipe.kind == EW_ADD   ? sum_of
                 : step->recipe.kind == EW_SUB ? difference_of
                                               : product_of,
                 step->bounds[0], step->bounds[1], ew_at(memory, step->a), ew_at(memory, step->b),
                 ew_at(memory, step->output));
}

#define EW_BINARY_OPERATORS(symbol, code, name, tag, run_8)                                                      \
  const ew_operator symbol##_int8 = {code, name, EW_INT8, tag, 1, prepare_binary, run_8, NULL};                  \
  const ew_operator symbol##_int16 = {code, name, EW_INT16, tag, 1, prepare_binary, run_binary_quantized, NULL}; \
  const ew_operator symbol##_float32 = {code, name, EW_FLOAT32, tag, 1, prepare_binary, run_binary_float32, NULL};

EW_BINARY_OPERATORS(ew_add, kAdd, "ADD", 11, run_add_int8)
EW_BINARY_OPERATORS(ew_sub, kSub, "SUB", 28, run_binary_quantized)
EW_BINARY_OPERATORS(ew_mul, kMul, "MUL", 21, run_binary_quantized)

typedef struct {
  ew_unary unary;
  ew_ref input, output, table;
  ew_factor below, above;
  float slope;  ///< Below zero.
  float bounds[2];
} unary_step;

static unary_step* prepare_unary(ew_node* node, int same_type) {
  unary_step* step = (unary_step*)ew_node_step(node, sizeof(unary_step));
  step->unary.count = node->input.elements;
  step->unary.input = ew_format_of(node, &node->input);
  step->unary.output = ew_format_of(node, &node->output);
  step->input = node->input.place;
  step->output = node->output.place;
  ew_shapes_fit(node, node->input.elements == node->output.elements);
  ew_supported(node, !same_type || node->input.tensor.type == node->output.tensor.type, "this mix of types");
  return step;
}

static void prepare_rectifier(ew_node* node) {
  enum { kNoActivation, kFusedRelu, kFusedRelu6 = 3 };
  unary_step* step = prepare_unary(node, 1);
  const int32_t code = node->op->code;
  const float from = step->unary.input.scale, to = step->unary.output.scale;
  step->slope = code == kLeakyRelu ? ew_real_option(node, 0) : 1;
  step->below = ew_factor_of((double)(from * step->slope / to));
  step->above = ew_factor_of((double)(from / to));
  ew_activate(node,
              code == kRelu    ? kFusedRelu
              : code == kRelu6 ? kFusedRelu6
                               : kNoActivation,
              &step->unary.output, step->bounds);
}

static void run_rectifier(const void* data, const ew_memory* memory) {
  const unary_step* step = (const unary_step*)data;
  if (step->unary.input.type != EW_FLOAT32) {
    ew_requantize(&step->unary, &step->below, &step->above, ew_at(memory, step->input), ew_at(memory, step->output));
    return;
  }
  const float* x = (const float*)ew_at(memory, step->input);
  float* y = (float*)ew_at(memory, step->output);
  for (int32_t i = 0; i < step->unary.count; ++i) {
    y[i] = ew_clamp_real(x[i] < 0 ? step->slope * x[i] : x[i], step->bounds[0], step->bounds[1]);
  }
}

static void prepare_conversion(ew_node* node) {
  unary_step* step = prepare_unary(node, 0);
  ew_valid(node, (node->output.tensor.type == EW_FLOAT32) == (node->op->code == kDequantize), "its output's type");
  step->above = ew_factor_of((double)step->unary.input.scale / (double)step->unary.output.scale);
}

static void run_conversion(const void* data, const ew_memory* memory) {
  const unary_step* step = (const unary_step*)data;
  if (step->unary.input.type == EW_FLOAT32 && step->unary.output.type != EW_FLOAT32) {
    ew_quantize_floats(&step->unary, 0, (const float*)ew_at(memory, step->input), ew_at(memory, step->output));
  } else if (step->unary.output.type == EW_FLOAT32) {
    ew_map_real(&step->unary, NULL, 0, ew_at(memory, step->input), ew_at(memory, step->output));
  } else {
    ew_requantize(&step->unary, &step->above, &step->above, ew_at(memory, step->input), ew_at(memory, step->output));
  }
}

const ew_operator ew_relu = {kRelu, "RELU", EW_ANY_TYPE, 0, 1, prepare_rectifier, run_rectifier, NULL};
const ew_operator ew_relu6 = {kRelu6, "RELU6", EW_ANY_TYPE, 0, 1, prepare_rectifier, run_rectifier, NULL};
const ew_operator ew_leaky_relu = {kLeakyRelu, "LEAKY_RELU",      EW_ANY_TYPE,   75,
                                   1,          prepare_rectifier, run_rectifier, NULL};
const ew_operator ew_quantize = {kQuantize, "QUANTIZE", EW_ANY_TYPE, 0, 1, prepare_conversion, run_conversion, NULL};
const ew_operator ew_dequantize = {kDequantize, "DEQUANTIZE",       EW_ANY_TYPE,    0,
                                   0,           prepare_conversion, run_conversion, NULL};

/// Through double, so that the table does not depend on how well the C library's float functions round.
static void prepare_table(ew_node* node) {
  unary_step* step = prepare_unary(node, 1);
  uint8_t* table = (uint8_t*)ew_node_table(node, 256, &step->table);
  for (int32_t stored = INT8_MIN; table != NULL && stored <= INT8_MAX; ++stored) {
    const double x = (double)((float)(stored - step->unary.input.zero_point) * step->unary.input.scale);
    const float y = node->op->code == kTanh ? (float)tanh(x) : 1 / (1 + (float)exp(-x));
    table[(uint8_t)stored] =
        (uint8_t)ew_from_steps(&step->unary.output, ew_round(y * (1 / step->unary.output.scale), 0));
  }
}

static void run_table(const void* data, const ew_memory* memory) {
  const unary_step* step = (const unary_step*)data;
  ew_look_up((const uint8_t*)ew_at(memory, step->table), ew_at(memory, step->input), ew_at(memory, step->output),
             step->unary.count);
}

static void prepare_function(ew_node* node) { prepare_unary(node, 1); }

static float logistic(float x) { return 1 / (1 + expf(-x)); }

static void run_function(float (*function)(float), const void* data, const ew_memory* memory) {
  const unary_step* step = (const unary_step*)data;
  ew_map_real(&step->unary, function, 0, ew_at(memory, step->input), ew_at(memory, step->output));
}
static void run_logistic(const void* step, const ew_memory* memory) { run_function(logistic, step, memory); }
static void run_tanh(const void* step, const ew_memory* memory) { run_function(tanhf, step, memory); }

const ew_operator ew_logistic_int8 = {kLogistic, "LOGISTIC", EW_INT8, 0, 1, prepare_table, run_table, NULL};
const ew_operator ew_logistic_float32 = {kLogistic, "LOGISTIC", EW_FLOAT32, 0, 1, prepare_function, run_logistic, NULL};
const ew_operator ew_tanh_int8 = {kTanh, "TANH", EW_INT8, 0, 1, prepare_table, run_table, NULL};
const ew_operator ew_tanh_float32 = {kTanh, "TANH", EW_FLOAT32, 0, 1, prepare_function, run_tanh, NULL};
