// Functions of each element, and changes of type.
#include "micro/interpreter/node.h"
#include "micro/kernels/functions.h"
#include "micro/kernels/logistic.h"

enum { kDequantize = 6, kRelu = 19, kRelu6 = 21, kLeakyRelu = 98, kQuantize = 114, kGelu = 150 };

typedef struct {
  ew_unary unary;
  ew_ref input, output;
  ew_ref table;                    ///< May be EW_NOWHERE.
  ew_factor factor, other_factor;  ///< The other is that below zero, or that of a gate.
  int32_t kind;
} unary_step;

typedef struct {
  unary_step unary;
  float slope;  ///< Below zero.
  float bounds[2];
} rectifier_step;

/// For a step of this size that starts with a unary_step.
static unary_step* prepare_unary(ew_node* node, size_t bytes, int same_type) {
  unary_step* step = (unary_step*)ew_node_step(node, bytes);
  step->unary.count = node->input.elements;
  step->unary.input = ew_any_format(node, &node->input);
  step->unary.output = ew_any_format(node, &node->output);
  step->input = node->input.place;
  step->output = node->output.place;
  step->table = EW_NOWHERE;
  step->factor = ew_factor_of((double)(step->unary.input.scale / step->unary.output.scale));
  ew_shapes_fit(node, node->input.elements == node->output.elements);
  ew_types_fit(node, !same_type || (node->input.tensor.type == node->output.tensor.type &&
                                    ew_is_quantized(&node->input) == ew_is_quantized(&node->output)));
  return step;
}

static void prepare_rectifier(ew_node* node) {
  enum { kNoActivation, kFusedRelu, kFusedRelu6 = 3 };
  unary_step* step = prepare_unary(node, sizeof(rectifier_step), 1);
  rectifier_step* rectifier = (rectifier_step*)(void*)step;
  const int32_t code = node->op->code;
  ew_types_fit(node, node->input.element_size <= 4);
  rectifier->slope = code == kLeakyRelu ? ew_real_option(node, 0) : 1;
  step->other_factor = ew_factor_of((double)(step->unary.input.scale * rectifier->slope / step->unary.output.scale));
  ew_activate(node,
              code == kRelu    ? kFusedRelu
              : code == kRelu6 ? kFusedRelu6
                               : kNoActivation,
              &step->unary.output, rectifier->bounds);
}

static void run_rectifier(const void* data, ew_memory* memory) {
  const rectifier_step* rectifier = (const rectifier_step*)data;
  const unary_step* step = &rectifier->unary;
  if (step->unary.input.type != EW_FLOAT32) {
    ew_requantize(&step->unary, &step->other_factor, &step->factor, ew_at(memory, step->input),
                  ew_at(memory, step->output));
    return;
  }
  const float* x = (const float*)ew_at(memory, step->input);
  float* y = (float*)ew_at(memory, step->output);
  for (int32_t i = 0; i < step->unary.count; ++i) {
    y[i] = ew_clamp_real(x[i] < 0 ? rectifier->slope * x[i] : x[i], rectifier->bounds[0], rectifier->bounds[1]);
  }
}

/// Only here does an int32 tensor's scale count.
static void read_scale(ew_node* node, const ew_operand* operand, ew_format* format) {
  if (format->type == EW_FLOAT32) return;
  ew_supported(node, operand->element_size <= 4 && operand->scales.count == 1 && operand->tensor.scale > 0,
               "a tensor lacks one positive scale");
  format->scale = operand->tensor.scale;
  format->zero_point = operand->tensor.zero_point;
}

static void prepare_conversion(ew_node* node) {
  unary_step* step = prepare_unary(node, sizeof(unary_step), 0);
  const int32_t from = node->input.tensor.type, to = node->output.tensor.type;
  ew_types_fit(node, (to == EW_FLOAT32) == (node->op->code == kDequantize) && (from != EW_FLOAT32 || to != EW_FLOAT32));
  read_scale(node, &node->input, &step->unary.input);
  read_scale(node, &node->output, &step->unary.output);
  ew_supported(node, to != EW_FLOAT32 || node->input.element_size <= 2 || step->unary.input.zero_point == 0,
               "a wide zero point");
  step->factor = ew_factor_of((double)step->unary.input.scale / (double)step->unary.output.scale);
}

static void run_quantize(const void* data, ew_memory* memory) {
  const unary_step* step = (const unary_step*)data;
  const ew_format *from = &step->unary.input, *to = &step->unary.output;
  const void* input = ew_at(memory, step->input);
  void* output = ew_at(memory, step->output);
  if (from->type == EW_FLOAT32 && ew_size_of(to->type) <= 2) {
    ew_quantize_floats(&step->unary, 0, (const float*)input, output);
  } else if (from->type == EW_FLOAT32) {
    ew_map_real(&step->unary, NULL, 0, input, output);
  } else if (from->scale == to->scale && from->min - from->zero_point == to->min - to->zero_point &&
             from->type != to->type && ew_size_of(from->type) + ew_size_of(to->type) == 2) {
    ew_flip_signs(input, output, step->unary.count);
  } else {
    ew_requantize(&step->unary, &step->factor, &step->factor, input, output);
  }
}

static void run_dequantize(const void* data, ew_memory* memory) {
  const unary_step* step = (const unary_step*)data;
  ew_dequantize_values(&step->unary, ew_at(memory, step->input), (float*)ew_at(memory, step->output));
}

typedef struct {
  ew_ref input, output;
  int32_t from, to, count;
} cast_step;

static void prepare_cast(ew_node* node) {
  const cast_step step = {node->input.place, node->output.place, ew_any_format(node, &node->input).type,
                          ew_any_format(node, &node->output).type, node->input.elements};
  ew_shapes_fit(node, node->input.elements == node->output.elements);
  ew_node_keep(node, &step, sizeof(step));
}

static void run_cast(const void* data, ew_memory* memory) {
  const cast_step* step = (const cast_step*)data;
  ew_cast(step->from, step->to, ew_at(memory, step->input), ew_at(memory, step->output), step->count);
}

static void prepare_not(ew_node* node) {
  ew_types_fit(node, node->input.tensor.type == EW_BOOL && node->output.tensor.type == EW_BOOL);
  prepare_cast(node);
}

static void run_not(const void* data, ew_memory* memory) {
  const cast_step* step = (const cast_step*)data;
  const uint8_t* x = (const uint8_t*)ew_at(memory, step->input);
  for (int32_t i = 0; i < step->count; ++i) ((uint8_t*)ew_at(memory, step->output))[i] = x[i] == 0;
}

EW_OPERATOR(ew_relu, kRelu, "RELU", EW_ANY_TYPE, 0, EW_IN_PLACE, prepare_rectifier, run_rectifier, NULL, NULL)
EW_OPERATOR(ew_relu6, kRelu6, "RELU6", EW_ANY_TYPE, 0, EW_IN_PLACE, prepare_rectifier, run_rectifier, NULL, NULL)
EW_OPERATOR(ew_leaky_relu, kLeakyRelu, "LEAKY_RELU", EW_ANY_TYPE, 75, EW_IN_PLACE, prepare_rectifier, run_rectifier,
            NULL, NULL)
EW_OPERATOR(ew_quantize, kQuantize, "QUANTIZE", EW_ANY_TYPE, 0, EW_IN_PLACE, prepare_conversion, run_quantize, NULL,
            NULL)
EW_OPERATOR(ew_dequantize, kDequantize, "DEQUANTIZE", EW_ANY_TYPE, 0, EW_APART, prepare_conversion, run_dequantize,
            NULL, NULL)
EW_OPERATOR(ew_cast_op, 53, "CAST", EW_ANY_TYPE, 0, EW_IN_PLACE, prepare_cast, run_cast, NULL, NULL)
EW_OPERATOR(ew_logical_not, 87, "LOGICAL_NOT", EW_ANY_TYPE, 0, EW_IN_PLACE, prepare_not, run_not, NULL, NULL)

// The other functions follow QuantizedUnary on the host. A quantised one has a table, unless that would be larger than
// its tensor.

typedef struct {
  int32_t kind;
  float (*real)(float);
  float (*approximate)(float);  ///< GELU's other form.
} unary_function;

enum { kByteEntries = 256, kSamples = 513 };

static float (*real_of(const ew_operator* op, const unary_step* step))(float) {
  const unary_function* function = (const unary_function*)op->detail;
  return step->kind == function->kind ? function->real : function->approximate;
}

static float real_value(const ew_format* format, int32_t stored) {
  return ew_rounded((float)(stored - format->zero_point) * format->scale);
}

static float result_at(const ew_operator* op, const unary_step* step, float x) {
  const ew_format* output = &step->unary.output;
  if (x <= 0 && (step->kind == EW_LOG || step->kind == EW_RSQRT)) {
    return real_value(output, step->kind == EW_LOG ? output->min : output->max);
  }
  return real_of(op, step)(x);
}

static int32_t stored_result(const ew_operator* op, const unary_step* step, int32_t stored) {
  const ew_format *input = &step->unary.input, *output = &step->unary.output;
  const int32_t x = stored - input->zero_point, multiplier = step->factor.multiplier, shift = step->factor.shift;
  const int is_byte = input->type != EW_INT16;
  int32_t steps;
  if (step->kind == EW_ABS) {
    steps = ew_apply(x < 0 ? -x : x, multiplier, shift);
  } else if (step->kind == EW_HARD_SWISH && is_byte && shift <= 0) {
    steps = ew_hard_swish_steps(x, step->other_factor.multiplier, step->other_factor.shift, multiplier, shift);
  } else if (step->kind == EW_RSQRT && is_byte) {
    steps = ew_rescale_inverse_sqrt(x, multiplier, shift);
  } else {
    const float y = result_at(op, step, real_value(input, stored));
    steps = ew_round(step->kind == EW_SQRT ? truncf(ew_divide(y, output->scale)) : y * ew_divide(1, output->scale), 0);
  }
  return ew_from_steps(output, steps);
}

static int is_symmetric_16(const unary_step* step) {
  return step->unary.input.type == EW_INT16 && step->unary.output.zero_point == 0;
}

static int is_sampled(const unary_step* step) {
  const int32_t kind = step->kind;
  return is_symmetric_16(step) &&
         (kind == EW_EXP || kind == EW_LOG || kind == EW_RSQRT || kind == EW_GELU || kind == EW_GELU_TANH);
}

static int is_logistic_16(const unary_step* step) {
  return is_symmetric_16(step) && (step->kind == EW_SIGMOID || step->kind == EW_TANH) &&
         ew_is_power_of_two(step->unary.output.scale, -15);
}

/// As SampledFunction on the host: each sample takes on half of the error that interpolation makes midway to the next.
static int16_t sample_at(const ew_operator* op, const unary_step* step, int32_t index) {
  const ew_format *input = &step->unary.input, *output = &step->unary.output;
  const float first = real_value(input, INT16_MIN), last = real_value(input, INT16_MAX), width = (last - first) / 512;
  const float to_stored = ew_divide(65536, real_value(output, INT16_MAX) - real_value(output, INT16_MIN));
  const float x = index == kSamples - 1 ? last : first + ew_rounded((float)index * width);
  float sample = roundf(result_at(op, step, x) * to_stored);
  if (index < kSamples - 1) {
    const float next = ew_rounded(result_at(op, step, first + ew_rounded((float)(index + 1) * width)) * to_stored);
    const float error = roundf((sample + next) / 2) - roundf(result_at(op, step, x + width / 2) * to_stored);
    if ((ew_load_word(&error) & 0x7F800000) != 0x7F800000) sample -= roundf(error / 2);
  }
  return (int16_t)ew_saturate(ew_round(sample, 0), 16);
}

static unary_step* prepare_real(ew_node* node) {
  unary_step* step = prepare_unary(node, sizeof(unary_step), 1);
  const int approximates = node->op->code == kGelu && ew_option(node, 0, 1, 0) != 0;
  step->kind = approximates ? (int32_t)EW_GELU_TANH : ((const unary_function*)node->op->detail)->kind;
  return step;
}

static void prepare_float32(ew_node* node) { prepare_real(node); }

static void prepare_function(ew_node* node) {
  unary_step* step = prepare_real(node);
  const float from = step->unary.input.scale, to = step->unary.output.scale;
  if (!ew_is_quantized(&node->input)) {
    const int32_t kind = step->kind;
    ew_types_fit(node, node->input.tensor.type == EW_FLOAT32 || kind <= EW_SIGN || kind == EW_SQUARE);
    return;
  }
  if (step->kind == EW_HARD_SWISH) {
    step->factor = ew_factor_of((double)(from / 128 / to));
    step->other_factor = ew_factor_of((double)(from / 128 / (3.0F / 32768)));
  } else if (step->kind == EW_RSQRT) {
    step->factor = ew_factor_of(1 / (double)(sqrtf(from) * to));
  } else if (is_logistic_16(step)) {
    int shift;
    step->factor.multiplier = ew_to_logistic_steps(from, step->kind == EW_TANH, &shift);
    step->factor.shift = shift;
  }
  if (node->input.element_size == 1 && step->unary.count >= kByteEntries) {
    uint8_t* table = (uint8_t*)ew_node_table(node, kByteEntries, &step->table);
    for (int32_t stored = step->unary.input.min; table != NULL && stored <= step->unary.input.max; ++stored) {
      table[(uint8_t)stored] = (uint8_t)stored_result(node->op, step, stored);
    }
  } else if (is_sampled(step) && step->unary.count >= kSamples) {
    int16_t* samples = (int16_t*)ew_node_table(node, 2 * kSamples, &step->table);
    for (int32_t i = 0; samples != NULL && i < kSamples; ++i) samples[i] = sample_at(node->op, step, i);
  }
}

static void run_float32(const void* data, ew_memory* memory) {
  const unary_step* step = (const unary_step*)data;
  ew_map_real(&step->unary, real_of(memory->op, step), 0, ew_at(memory, step->input), ew_at(memory, step->output));
}

static void run_quantized(const void* data, ew_memory* memory) {
  const unary_step* step = (const unary_step*)data;
  const void *input = ew_at(memory, step->input), *table = ew_at(memory, step->table);
  void* output = ew_at(memory, step->output);
  const int32_t type = step->unary.input.type;
  if (table != NULL && type != EW_INT16) {
    ew_look_up((const uint8_t*)table, input, output, step->unary.count);
  } else if (table != NULL) {
    ew_interpolate_s16(&step->unary, (const int16_t*)table, (const int16_t*)input, (int16_t*)output);
  } else if (is_logistic_16(step)) {
    ew_logistic_s16(&step->unary, &step->factor, step->kind == EW_TANH, (const int16_t*)input, (int16_t*)output);
  } else {
    for (int32_t i = 0; i < step->unary.count; ++i) {
      const int32_t x = ew_load(type, input, i);
      if (is_sampled(step)) {
        const int16_t pair[] = {sample_at(memory->op, step, 256 + (x >> 7)),
                                sample_at(memory->op, step, 257 + (x >> 7))};
        ew_store(type, output, i, ew_between_samples(pair, x));
      } else {
        ew_store(type, output, i, stored_result(memory->op, step, x));
      }
    }
  }
}

static void run_function(const void* data, ew_memory* memory) {
  const unary_step* step = (const unary_step*)data;
  const ew_format* input = &step->unary.input;
  if (input->type != EW_FLOAT32 && input->max == INT32_MAX) {
    ew_unary_integer(step->kind, input->type, ew_at(memory, step->input), ew_at(memory, step->output),
                     step->unary.count);
  } else {
    (input->type == EW_FLOAT32 ? run_float32 : run_quantized)(data, memory);
  }
}

#define EW_FUNCTION(symbol, kind)                                                 \
  static float symbol##_of_real(float x) { return ew_real_unary(kind, 1, 0, x); } \
  static const unary_function symbol##_function = {kind, symbol##_of_real, NULL};
#define EW_UNARY(symbol, code, name, kind) \
  EW_FUNCTION(symbol, kind)                \
  EW_OPERATOR(symbol, code, name, EW_ANY_TYPE, 0, EW_IN_PLACE, prepare_function, run_function, NULL, &symbol##_function)
#define EW_SQUASHING(symbol, code, name, kind)                                                              \
  EW_FUNCTION(symbol, kind)                                                                                 \
  EW_OPERATOR(symbol##_int8, code, name, EW_INT8, 0, EW_IN_PLACE, prepare_function, run_quantized, NULL,    \
              &symbol##_function)                                                                           \
  EW_OPERATOR(symbol##_int16, code, name, EW_INT16, 0, EW_IN_PLACE, prepare_function, run_quantized, NULL,  \
              &symbol##_function)                                                                           \
  EW_OPERATOR(symbol##_float32, code, name, EW_FLOAT32, 0, EW_IN_PLACE, prepare_float32, run_float32, NULL, \
              &symbol##_function)

EW_SQUASHING(ew_logistic, 14, "LOGISTIC", EW_SIGMOID)
EW_SQUASHING(ew_tanh, 28, "TANH", EW_TANH)
EW_UNARY(ew_abs, 101, "ABS", EW_ABS)
EW_UNARY(ew_neg, 59, "NEG", EW_NEGATE)
EW_UNARY(ew_sign, 158, "SIGN", EW_SIGN)
EW_UNARY(ew_floor, 8, "FLOOR", EW_FLOOR)
EW_UNARY(ew_ceil, 104, "CEIL", EW_CEIL)
EW_UNARY(ew_round_op, 116, "ROUND", EW_ROUND)
EW_UNARY(ew_square, 92, "SQUARE", EW_SQUARE)
EW_UNARY(ew_sqrt, 75, "SQRT", EW_SQRT)
EW_UNARY(ew_rsqrt, 76, "RSQRT", EW_RSQRT)
EW_UNARY(ew_exp, 47, "EXP", EW_EXP)
EW_UNARY(ew_log, 73, "LOG", EW_LOG)
EW_UNARY(ew_sin, 66, "SIN", EW_SIN)
EW_UNARY(ew_cos, 108, "COS", EW_COS)
EW_UNARY(ew_elu, 111, "ELU", EW_ELU)
EW_UNARY(ew_hard_swish, 117, "HARD_SWISH", EW_HARD_SWISH)

static float exact_gelu(float x) { return ew_real_unary(EW_GELU, 0, 0, x); }
static float approximate_gelu(float x) { return ew_real_unary(EW_GELU_TANH, 0, 0, x); }
static const unary_function kGeluForms = {EW_GELU, exact_gelu, approximate_gelu};
EW_OPERATOR(ew_gelu, kGelu, "GELU", EW_ANY_TYPE, 116, EW_IN_PLACE, prepare_function, run_function, NULL, &kGeluForms)
