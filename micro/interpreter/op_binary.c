// Functions of the elements of two or more tensors.
#include "micro/interpreter/node.h"
#include "micro/kernels/functions.h"
#include "micro/kernels/pairs.h"

typedef struct {
  int32_t kind;
  float (*real)(float, float);  ///< May be null.
} binary_function;

enum { kOnReals, kOnIntegers, kByRecipe, kQuickSum, kQuickProduct };

/// How each of the next three steps starts.
typedef struct {
  int32_t method;
  ew_ref a, b, output;
} binary_operands;

typedef struct {
  binary_operands operands;  ///< The coarser is `a`.
  ew_add add;
  ew_walk walk;
} sum_step;

typedef struct {
  binary_operands operands;
  ew_product product;
  ew_walk walk;
} product_step;

typedef struct {
  binary_operands operands;
  ew_recipe recipe;
  float bounds[2];
  ew_binary binary;
} binary_step;

/// As QuantizedBinary on the host.
static void prepare_recipe(const ew_binary* binary, ew_recipe* recipe) {
  const int32_t kind = recipe->kind;
  const int is_byte = binary->a.type != EW_INT16, squares = kind == EW_SQUARED_DIFFERENCE;
  const float a = binary->a.scale, b = binary->b.scale, output = binary->output.scale;
  const double common = kind >= EW_EQUAL ? 1 : 2 * (double)(a > b ? a : b);
  recipe->left_shift = kind >= EW_EQUAL ? 8 : squares ? (is_byte ? 7 : 0) : is_byte ? 20 : 15;
  const double step = common / (1 << recipe->left_shift);
  recipe->a = ew_factor_of(kind == EW_PRELU ? (double)(a / output) : (double)a / common);
  recipe->b = ew_factor_of((double)b / common);
  recipe->result = ew_factor_of(kind == EW_MUL || kind == EW_PRELU ? (double)(a * b / output)
                                : kind == EW_DIV                   ? (double)(a / (b * output))
                                                                   : (squares ? step * step : step) / (double)output);
}

static int has_recipe(int32_t kind, const ew_operand* a) {
  if (kind >= EW_EQUAL) return a->element_size == 1;
  return kind <= EW_DIV || kind == EW_SQUARED_DIFFERENCE || kind == EW_PRELU;
}

static void describe_binary(ew_node* node, ew_operand* b, binary_step* step) {
  const binary_function* function = (const binary_function*)node->op->detail;
  const int32_t kind = function->kind;
  const ew_operand* a = &node->input;
  ew_binary* binary = &step->binary;
  memset(step, 0, sizeof(*step));
  ew_node_input(node, 1, 1, b);
  // These work on stored values, whatever those stand for.
  const int is_quantized =
      ew_is_quantized(a) && !(kind == EW_MIN || kind == EW_MAX || (ew_divides(kind) && kind != EW_DIV) ||
                              (kind >= EW_AND && kind <= EW_SHIFT_RIGHT));
  const int is_real = a->tensor.type == EW_FLOAT32 || (is_quantized && !has_recipe(kind, a));
  const binary_operands operands = {is_real        ? kOnReals
                                    : is_quantized ? kByRecipe
                                                   : kOnIntegers,
                                    a->place, b->place, node->output.place};
  step->operands = operands;
  ew_types_fit(node,
               (a->tensor.type == b->tensor.type || (kind == EW_PRELU && is_quantized && b->tensor.type == EW_INT8)) &&
                   node->output.tensor.type == (kind >= EW_EQUAL ? (int32_t)EW_BOOL : a->tensor.type) &&
                   (is_real ? function->real != NULL : kind != EW_POW && kind != EW_ATAN2));
  binary->a = ew_any_format(node, a);
  binary->b = is_quantized ? ew_format_of(node, b) : ew_any_format(node, b);
  binary->output =
      is_quantized && kind < EW_EQUAL ? ew_format_of(node, &node->output) : ew_any_format(node, &node->output);
  ew_activate(node, kind <= EW_DIV ? ew_option(node, 0, 1, 0) : 0, &binary->output, step->bounds);
  ew_broadcast_walk(node, &a->tensor, &b->tensor, 0, &binary->walk);
  step->recipe.kind = kind;
  if (operands.method == kByRecipe) prepare_recipe(binary, &step->recipe);
}

static void prepare_binary(ew_node* node) {
  ew_operand b;
  binary_step step;
  describe_binary(node, &b, &step);
  ew_node_keep(node, &step, ew_size_with_walk(sizeof(step), &step.binary.walk));
}

/// Sums, differences and products of int8 values have quicker kernels for the usual factors.
static void prepare_int8(ew_node* node) {
  ew_operand b;
  binary_step step;
  describe_binary(node, &b, &step);
  const ew_binary* binary = &step.binary;
  const ew_recipe* recipe = &step.recipe;
  const ew_range range = {binary->output.zero_point, binary->output.min, binary->output.max};
  const product_step product = {{kQuickProduct, step.operands.a, step.operands.b, step.operands.output},
                                {binary->a.zero_point, binary->b.zero_point, recipe->result, range},
                                binary->walk};
  const int swaps = binary->a.scale < binary->b.scale, b_sign = recipe->kind == EW_SUB ? -1 : 1;
  sum_step sum;
  memset(&sum, 0, sizeof(sum));
  const binary_operands operands = {kQuickSum, swaps ? b.place : node->input.place, swaps ? node->input.place : b.place,
                                    node->output.place};
  sum.operands = operands;
  sum.add.coarse_zero_point = (swaps ? &binary->b : &binary->a)->zero_point;
  sum.add.fine_zero_point = (swaps ? &binary->a : &binary->b)->zero_point;
  sum.add.output = range;
  ew_broadcast_walk(node, swaps ? &b.tensor : &node->input.tensor, swaps ? &node->input.tensor : &b.tensor, 0,
                    &sum.walk);
  const int is_quantized = step.operands.method == kByRecipe;
  if (is_quantized && recipe->kind == EW_MUL && ew_is_fraction(recipe->result.multiplier, recipe->result.shift)) {
    ew_node_keep(node, &product, ew_size_with_walk(sizeof(product), &product.walk));
  } else if (is_quantized && recipe->kind != EW_MUL &&
             ew_add_set_factors(&sum.add, swaps ? recipe->a : recipe->b, recipe->result, swaps ? b_sign : 1,
                                swaps ? 1 : b_sign)) {
    ew_node_keep(node, &sum, ew_size_with_walk(sizeof(sum), &sum.walk));
  } else {
    ew_node_keep(node, &step, ew_size_with_walk(sizeof(step), &binary->walk));
  }
}

#define EW_OPERANDS(step) \
  ew_at(memory, (step)->operands.a), ew_at(memory, (step)->operands.b), ew_at(memory, (step)->operands.output)

static void run_reals(const void* data, ew_memory* memory) {
  const binary_step* step = (const binary_step*)data;
  ew_binary_real(&step->binary, ((const binary_function*)memory->op->detail)->real, step->bounds[0], step->bounds[1],
                 EW_OPERANDS(step));
}

static void run_integers(const void* data, ew_memory* memory) {
  const binary_step* step = (const binary_step*)data;
  const ew_format* output = &step->binary.output;
  const int clamps = step->bounds[0] >= -1;
  ew_require(memory, ew_binary_integer(&step->binary, step->recipe.kind, clamps ? output->min : 0,
                                       clamps ? output->max : 0, EW_OPERANDS(step)));
}

static void run_stored(const void* data, ew_memory* memory) {
  const binary_step* step = (const binary_step*)data;
  if (step->operands.method == kByRecipe) {
    ew_binary_quantized(&step->binary, &step->recipe, EW_OPERANDS(step));
  } else {
    run_integers(data, memory);
  }
}

static void run_any(const void* data, ew_memory* memory) {
  const binary_step* step = (const binary_step*)data;
  if (step->operands.method == kByRecipe && step->recipe.kind == EW_DIV) {
    ew_divide_quantized(&step->binary, &step->recipe, EW_OPERANDS(step));
  } else {
    (step->operands.method == kOnReals ? run_reals : run_stored)(data, memory);
  }
}

/// The operator's own quick kernel takes `parameters`, which the walk follows.
EW_INLINE void run_int8(const void* data, ew_memory* memory, ew_pair_kernel* kernel, const void* parameters,
                        const ew_walk* walk) {
  const binary_operands* operands = (const binary_operands*)data;
  if (operands->method < kQuickSum) {
    run_stored(data, memory);
    return;
  }
  ew_broadcast_s8(walk, kernel, parameters, (const int8_t*)ew_at(memory, operands->a),
                  (const int8_t*)ew_at(memory, operands->b), (int8_t*)ew_at(memory, operands->output));
}

static void run_sum_int8(const void* step, ew_memory* memory) {
  run_int8(step, memory, ew_add_s8, &((const sum_step*)step)->add, &((const sum_step*)step)->walk);
}

static void run_product_int8(const void* step, ew_memory* memory) {
  run_int8(step, memory, ew_multiply_s8, &((const product_step*)step)->product, &((const product_step*)step)->walk);
}

#define EW_FUNCTION(symbol, kind)                                                         \
  static float symbol##_of_reals(float a, float b) { return ew_real_binary(kind, a, b); } \
  static const binary_function symbol##_function = {kind, symbol##_of_reals};
#define EW_BINARY(symbol, code, name, tag, kind) \
  EW_FUNCTION(symbol, kind)                      \
  EW_OPERATOR(symbol, code, name, EW_ANY_TYPE, tag, EW_IN_PLACE, prepare_binary, run_any, NULL, &symbol##_function)
#define EW_BITWISE(symbol, code, name, kind)                     \
  static const binary_function symbol##_function = {kind, NULL}; \
  EW_OPERATOR(symbol, code, name, EW_ANY_TYPE, 0, EW_IN_PLACE, prepare_binary, run_integers, NULL, &symbol##_function)
#define EW_ARITHMETIC(symbol, code, name, tag, kind, run_8)                                                          \
  EW_FUNCTION(symbol, kind)                                                                                          \
  static const binary_function symbol##_stored = {kind, NULL};                                                       \
  EW_OPERATOR(symbol##_int8, code, name, EW_INT8, tag, EW_IN_PLACE, prepare_int8, run_8, NULL, &symbol##_stored)     \
  EW_OPERATOR(symbol##_int16, code, name, EW_INT16, tag, EW_IN_PLACE, prepare_binary, run_stored, NULL,              \
              &symbol##_stored)                                                                                      \
  EW_OPERATOR(symbol##_integers, code, name, EW_WIDE_INTEGERS, tag, EW_IN_PLACE, prepare_binary, run_integers, NULL, \
              &symbol##_stored)                                                                                      \
  EW_OPERATOR(symbol##_float32, code, name, EW_FLOAT32, tag, EW_IN_PLACE, prepare_binary, run_reals, NULL,           \
              &symbol##_function)

EW_ARITHMETIC(ew_add, 0, "ADD", 11, EW_ADD, run_sum_int8)
EW_ARITHMETIC(ew_sub, 41, "SUB", 28, EW_SUB, run_sum_int8)
EW_ARITHMETIC(ew_mul, 18, "MUL", 21, EW_MUL, run_product_int8)
EW_BINARY(ew_div, 42, "DIV", 29, EW_DIV)
EW_BINARY(ew_floor_div, 90, "FLOOR_DIV", 0, EW_FLOOR_DIV)
EW_BINARY(ew_floor_mod, 95, "FLOOR_MOD", 0, EW_FLOOR_MOD)
EW_BINARY(ew_pow, 78, "POW", 0, EW_POW)
EW_BINARY(ew_minimum, 57, "MINIMUM", 0, EW_MIN)
EW_BINARY(ew_maximum, 55, "MAXIMUM", 0, EW_MAX)
EW_BINARY(ew_squared_difference, 99, "SQUARED_DIFFERENCE", 0, EW_SQUARED_DIFFERENCE)
EW_BINARY(ew_atan2, 156, "ATAN2", 0, EW_ATAN2)
EW_BINARY(ew_prelu, 54, "PRELU", 0, EW_PRELU)
EW_BINARY(ew_equal, 71, "EQUAL", 0, EW_EQUAL)
EW_BINARY(ew_not_equal, 72, "NOT_EQUAL", 0, EW_NOT_EQUAL)
EW_BINARY(ew_less, 58, "LESS", 0, EW_LESS)
EW_BINARY(ew_less_equal, 63, "LESS_EQUAL", 0, EW_LESS_EQUAL)
EW_BINARY(ew_greater, 61, "GREATER", 0, EW_GREATER)
EW_BINARY(ew_greater_equal, 62, "GREATER_EQUAL", 0, EW_GREATER_EQUAL)
EW_BITWISE(ew_logical_and, 86, "LOGICAL_AND", EW_AND)
EW_BITWISE(ew_logical_or, 84, "LOGICAL_OR", EW_OR)
EW_BITWISE(ew_bitwise_xor, 160, "BITWISE_XOR", EW_XOR)
EW_BITWISE(ew_right_shift, 161, "RIGHT_SHIFT", EW_SHIFT_RIGHT)

typedef struct {
  ew_ref condition, choices[2], output;
  int32_t element_size;
  ew_walk walks[2];
} select_step;

static void prepare_select(ew_node* node) {
  select_step* step = (select_step*)ew_node_step(node, sizeof(select_step));
  step->condition = node->input.place;
  step->output = node->output.place;
  step->element_size = node->output.element_size;
  for (int32_t i = 0; i < 2; ++i) {
    ew_operand choice;
    ew_node_input(node, 1 + i, 1, &choice);
    ew_types_fit(node, node->input.tensor.type == EW_BOOL && choice.tensor.type == node->output.tensor.type &&
                           choice.tensor.bytes > 0);
    ew_broadcast_walk(node, &node->input.tensor, &choice.tensor, 0, &step->walks[i]);
    step->choices[i] = choice.place;
  }
}

static void run_select(const void* data, ew_memory* memory) {
  const select_step* step = (const select_step*)data;
  for (int32_t i = 0; i < 2; ++i) {
    ew_copy_where(&step->walks[i], i == 0, step->element_size, ew_at(memory, step->condition),
                  ew_at(memory, step->choices[i]), ew_at(memory, step->output));
  }
}

EW_OPERATOR(ew_select_v2, 123, "SELECT_V2", EW_ANY_TYPE, 0, EW_APART, prepare_select, run_select, NULL, NULL)

typedef struct {
  ew_ref terms, output;
  int32_t term_count, count;
  ew_format input, result;
} add_n_step;

static void prepare_add_n(ew_node* node) {
  add_n_step* step = (add_n_step*)ew_node_step(node, sizeof(add_n_step));
  step->output = node->output.place;
  step->term_count = ew_min(node->inputs.count, EW_MAX_BYTES / 2);
  step->count = node->output.elements;
  step->input = ew_any_format(node, &node->input);
  step->result = ew_any_format(node, &node->output);
  ew_ref* terms = (ew_ref*)ew_node_table(node, 4 * step->term_count, &step->terms);
  for (int32_t i = 0; i < step->term_count; ++i) {
    ew_operand term;
    ew_node_input(node, i, 1, &term);
    const ew_format format = ew_any_format(node, &term);
    ew_types_fit(node, memcmp(&format, &step->input, sizeof(format)) == 0 && format.type == step->result.type &&
                           term.element_size <= 4);
    ew_shapes_fit(node, term.elements == step->count);
    if (terms != NULL) terms[i] = term.place;
  }
}

static void run_add_n(const void* data, ew_memory* memory) {
  const add_n_step* step = (const add_n_step*)data;
  const ew_ref* terms = (const ew_ref*)ew_at(memory, step->terms);
  const int32_t type = step->input.type;
  for (int32_t i = 0; i < step->count; ++i) {
    float real = 0;
    int32_t whole = 0;
    for (const ew_ref* term = terms; term != terms + step->term_count; ++term) {
      if (type == EW_FLOAT32) {
        real += ((const float*)ew_at(memory, *term))[i];
      } else {
        whole = ew_wrapping_add(whole, ew_load(type, ew_at(memory, *term), i) - step->input.zero_point);
      }
    }
    if (type == EW_FLOAT32) {
      ((float*)ew_at(memory, step->output))[i] = real;
    } else if (step->input.max < INT32_MAX) {
      ew_store_real(&step->result, ew_at(memory, step->output), i, ew_rounded((float)whole * step->input.scale), 0);
    } else {
      ew_store(type, ew_at(memory, step->output), i, whole);
    }
  }
}

EW_OPERATOR(ew_add_n, 106, "ADD_N", EW_ANY_TYPE, 0, EW_IN_PLACE, prepare_add_n, run_add_n, NULL, NULL)
