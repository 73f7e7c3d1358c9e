// Convolutions and FULLY_CONNECTED. The weights stay in the file, as it lays them out.
#include "micro/interpreter/node.h"
#include "micro/kernels/conv.h"
#include "micro/kernels/conv_float.h"
#include "micro/kernels/conv_integer.h"
#include "micro/kernels/dense.h"
#include "micro/kernels/depthwise.h"

enum { kConv2d = 3, kDepthwiseConv2d = 4, kFullyConnected = 9, kTransposeConv = 67 };
enum { kDirect, kTiles, kRows, kChannels };
enum { kAnyFactor = EW_RANGE_PART + 1 };

typedef struct {
  ew_layer layer;
  ew_ref input, weights, bias, output, scratch;
  ew_ref factors;  ///< The multipliers, and then the shifts.
  float bounds[2];
  uint8_t kernel, finish, bias_type, wide;
} linear_step;

/// The padding is what a convolution of the output would have.
static ew_axis transposed_axis(ew_node* node, const ew_operand* weights, int32_t index, int32_t stride) {
  ew_axis axis = {
      node->input.tensor.shape[index], node->output.tensor.shape[index], weights->tensor.shape[index], 1, 1, 0};
  if (!ew_valid(node, stride > 0 && stride < 1 << 14 && ew_option(node, 0, 1, 0) <= 1, "its window is out of range"))
    return axis;
  axis.stride = stride;
  if (ew_option(node, 0, 1, 0) == 0) axis.padding = ew_max(axis.size - 1 - (axis.output - 1) % stride, 0) / 2;
  return axis;
}

/// Sets the window, and where the weights lie. Returns the fused activation.
static int32_t read_geometry(ew_node* node, const ew_operand* weights, ew_layer* layer) {
  const int32_t* shape = weights->tensor.shape;
  const int32_t code = node->op->code, channels = ew_depth(&node->output);
  ew_shapes_fit(node, weights->tensor.rank == (code == kFullyConnected ? 2 : 4));
  layer->groups = 1;
  layer->tap_step = ew_depth(weights);
  layer->filter_step = weights->elements / shape[0];
  if (code == kFullyConnected) {
    const ew_window rows = {
        node->output.elements / channels, {1, 1, 1, 1, 1, 0}, {1, 1, 1, 1, 1, 0}, shape[1], channels};
    layer->window = rows;
    ew_shapes_fit(node, shape[0] == channels && node->input.elements == (int64_t)rows.batch * shape[1]);
    ew_supported(node, ew_option(node, 1, 1, 0) == 0, "shuffled weights");
    return ew_option(node, 0, 1, 0);
  }
  const int32_t activation = code == kDepthwiseConv2d ? 4 : 3, inputs = ew_depth(&node->input);
  if (code == kTransposeConv) {
    const ew_tensor *input = &node->input.tensor, *output = &node->output.tensor;
    const ew_window window = {input->shape[0], transposed_axis(node, weights, 1, ew_option(node, 2, 4, 0)),
                              transposed_axis(node, weights, 2, ew_option(node, 1, 4, 0)), inputs, channels};
    layer->window = window;
    ew_shapes_fit(node, input->rank == 4 && output->rank == 4 && input->shape[0] == output->shape[0] &&
                            shape[0] == channels && shape[3] == inputs);
    return ew_option(node, activation, 1, 0);
  }
  layer->window = ew_window_of(node, shape[1], shape[2], ew_option(node, activation + 2, 4, 1),
                               ew_option(node, activation + 1, 4, 1));
  if (code == kConv2d) {
    layer->groups = ew_max(inputs / shape[3], 1);
    ew_shapes_fit(node, shape[0] == channels && layer->groups * shape[3] == inputs);
  } else {
    layer->groups = inputs;
    layer->filter_step = 1;
    ew_shapes_fit(node, shape[0] == 1 && shape[3] == channels);
  }
  ew_shapes_fit(node, channels % layer->groups == 0);
  return ew_option(node, activation, 1, 0);
}

static linear_step* prepare_operands(ew_node* node, ew_operand* weights, int32_t weight_type) {
  linear_step* step = (linear_step*)ew_node_step(node, sizeof(linear_step));
  const int32_t type = node->input.tensor.type;
  ew_operand bias;
  ew_node_input(node, 1, 1, weights);
  ew_node_input(node, node->op->code == kTransposeConv ? 3 : 2, 0, &bias);
  const int32_t activation = read_geometry(node, weights, &step->layer);
  step->layer.output = ew_format_of(node, &node->output);
  ew_activate(node, activation, &step->layer.output, step->bounds);
  step->input = node->input.place;
  step->weights = weights->place;
  step->bias = bias.place;
  step->output = node->output.place;
  step->bias_type = (uint8_t)bias.tensor.type;
  const int bias_fits = type == EW_FLOAT32
                            ? step->bias_type == EW_FLOAT32
                            : step->bias_type == EW_INT32 || (type == EW_INT16 && step->bias_type == EW_INT64);
  ew_supported(
      node, weights->tensor.type == weight_type && node->output.tensor.type == type && (bias.index == -1 || bias_fits),
      "this mix of types, as in dynamic-range quantisation");
  ew_shapes_fit(node, bias.index == -1 || bias.elements == step->layer.window.output_channels);
  return step;
}

/// Fills the table of factors. A factor of nothing becomes the least fraction, which gives 0 for every 32-bit sum.
static void prepare_factors(ew_node* node, const ew_operand* weights, linear_step* step) {
  ew_reader* reader = node->reader;
  ew_layer* layer = &step->layer;
  const ew_format input = ew_format_of(node, &node->input);
  const int32_t channels = layer->window.output_channels, scales = weights->scales.count;
  const int32_t axis = node->op->code == kDepthwiseConv2d ? 3 : 0;
  ew_supported(node, scales == 1 || (scales == channels && weights->scale_axis == axis), "its weights' scales");
  const ew_vector halves = {weights->zero_points.start, 2 * weights->zero_points.count};
  for (int32_t i = 0; i < halves.count; i += 2) {
    if (ew_item(reader, halves, i) != 0) ew_supported(node, 0, "asymmetric weights");
  }
  layer->input_zero_point = input.zero_point;
  layer->input_offset = -input.zero_point;
  layer->factor_step = scales > 1 || step->kernel == kTiles || step->kernel == kChannels;
  step->finish = (uint8_t)ew_range_of(&layer->output);
  const int32_t count = layer->factor_step ? channels : 1;
  int32_t* multipliers = (int32_t*)ew_node_table(node, 5 * count, &step->factors);
  for (int32_t c = 0; multipliers != NULL && c < count; ++c) {
    const float scale = ew_float_of((uint32_t)ew_item(reader, weights->scales, scales > 1 ? c : 0));
    const volatile float rounded = input.scale * scale;
    const int rounds = node->op->code == kFullyConnected && scales == 1;
    ew_factor factor =
        ew_factor_of((rounds ? (double)rounded : (double)input.scale * (double)scale) / (double)layer->output.scale);
    if (factor.multiplier == 0 && input.type == EW_INT8) {
      factor.multiplier = 1 << 30;
      factor.shift = -32;
    }
    if (!ew_is_fraction(factor.multiplier, factor.shift)) step->finish = kAnyFactor;
    multipliers[c] = factor.multiplier;
    ((int8_t*)(multipliers + count))[c] = (int8_t)factor.shift;
  }
}

/// With one input channel, a depthwise layer is a plain one whose weights are transposed.
static void transpose_weights(ew_node* node, const ew_operand* weights, linear_step* step) {
  const int32_t channels = step->layer.window.output_channels, taps = weights->elements / channels;
  const int32_t padded = step->layer.filter_step = ew_round_up(taps, 4);
  int8_t* filters = (int8_t*)ew_node_table(node, channels * padded, &step->weights);
  if (filters != NULL) memset(filters, 0, (size_t)channels * (size_t)padded);
  const int8_t* stored = (const int8_t*)node->reader->data + (weights->place - EW_IN_MODEL);
  for (int32_t i = 0; filters != NULL && i < weights->elements; ++i)
    filters[i % channels * padded + i / channels] = stored[i];
}

static void prepare_int8(ew_node* node) {
  ew_operand weights;
  linear_step* step = prepare_operands(node, &weights, EW_INT8);
  if (node->reader->status != EW_OK) return;
  const ew_window* window = &step->layer.window;
  const int depthwise = node->op->code == kDepthwiseConv2d;
  const int small = weights.elements < EW_MAX_BYTES / 32;
  // A tile may read 3 bytes past a filter. In the arena, the steps follow the tensors.
  const int has_slack = !ew_is_constant(&weights) || weights.elements / weights.tensor.shape[0] % 4 == 0 ||
                        weights.place - EW_IN_MODEL + weights.tensor.bytes + 3 <= node->reader->size;
  if (node->op->code == kTransposeConv) {
    step->kernel = kDirect;
  } else if (depthwise && small && window->input_channels == window->output_channels) {
    step->kernel = kChannels;
    step->scratch = ew_node_scratch(node, ew_depthwise_scratch_bytes(window));
  } else if (!depthwise && step->layer.groups == 1 && ew_suits_dense(window)) {
    step->kernel = kRows;
  } else if (step->layer.groups == 1 && small && (depthwise ? ew_is_constant(&weights) : has_slack)) {
    step->kernel = kTiles;
    // Enough for any instruction set, so that the arena's size does not depend on the target.
    step->scratch = ew_node_scratch(node, ew_conv_scratch_bytes(window, 1));
    if (depthwise) transpose_weights(node, &weights, step);
  }
  prepare_factors(node, &weights, step);
}

static void prepare_int16(ew_node* node) {
  ew_operand weights;
  linear_step* step = prepare_operands(node, &weights, EW_INT8);
  const int32_t code = node->op->code;
  const int asks_for_int32 = code != kDepthwiseConv2d && ew_option(node, code == kConv2d ? 6 : 4, 1, 0) == EW_INT32;
  step->wide = step->bias == EW_NOWHERE ? !asks_for_int32 : step->bias_type == EW_INT64;
  prepare_factors(node, &weights, step);
}

static void prepare_float32(ew_node* node) {
  ew_operand weights;
  prepare_operands(node, &weights, EW_FLOAT32)->factors = EW_NOWHERE;
}

static void prepare_transposed(ew_node* node) {
  ew_node_input(node, 2, 1, &node->input);
  const int32_t type = node->input.tensor.type;
  ew_types_fit(node, type == EW_INT8 || type == EW_INT16 || type == EW_FLOAT32);
  (type == EW_INT8 ? prepare_int8 : type == EW_INT16 ? prepare_int16 : prepare_float32)(node);
}

static ew_linear linear_of(const linear_step* step, const ew_memory* memory) {
  const int32_t* multipliers = (const int32_t*)ew_at(memory, step->factors);
  ew_linear linear = {&step->layer, ew_at(memory, step->weights), ew_at(memory, step->bias), multipliers, NULL, NULL};
  if (multipliers != NULL)
    linear.shifts = (const int8_t*)(multipliers + (step->layer.factor_step ? step->layer.window.output_channels : 1));
  return linear;
}

static void run_direct(const void* data, ew_memory* memory) {
  const linear_step* step = (const linear_step*)data;
  const ew_linear linear = linear_of(step, memory);
  const ew_integer_layer form = {step->layer.output.type, step->bias_type, step->wide ? EW_SUMS_WIDE : EW_SUMS_NARROW,
                                 memory->op->code == kTransposeConv};
  ew_conv_integer(&linear, &form, NULL, ew_at(memory, step->input), ew_at(memory, step->output));
}

/// A constant `code` leaves out the kernels that the operator never chooses.
EW_INLINE void run_int8(const void* data, ew_memory* memory, int32_t code) {
  static ew_finish* const kFinishes[] = {ew_finish_relu, ew_finish_whole, ew_finish_part, ew_finish_any};
  const linear_step* step = (const linear_step*)data;
  ew_linear linear = linear_of(step, memory);
  linear.finish = kFinishes[step->finish];
  const int8_t* input = (const int8_t*)ew_at(memory, step->input);
  int8_t* output = (int8_t*)ew_at(memory, step->output);
  if (step->kernel == kTiles) {
    ew_conv_s8(&linear, input, output, ew_at(memory, step->scratch), NULL);
  } else if (code != kDepthwiseConv2d && step->kernel == kRows) {
    ew_dense_s8(&linear, input, output);
  } else if (code == kDepthwiseConv2d && step->kernel == kChannels) {
    ew_depthwise_s8(&linear, input, output, ew_at(memory, step->scratch));
  } else {
    run_direct(step, memory);
  }
}

static void run_conv_int8(const void* step, ew_memory* memory) { run_int8(step, memory, kConv2d); }
static void run_depthwise_int8(const void* step, ew_memory* memory) { run_int8(step, memory, kDepthwiseConv2d); }

static void run_float32(const void* data, ew_memory* memory) {
  const linear_step* step = (const linear_step*)data;
  const ew_linear linear = linear_of(step, memory);
  ew_conv_f32(&linear, memory->op->code == kTransposeConv, step->bounds[0], step->bounds[1],
              (const float*)ew_at(memory, step->input), (float*)ew_at(memory, step->output));
}

static void run_transposed(const void* step, ew_memory* memory) {
  (((const linear_step*)step)->layer.output.type == EW_FLOAT32 ? run_float32 : run_direct)(step, memory);
}

#define EW_LAYER(symbol, code, name, tag, run_8)                                                          \
  EW_OPERATOR(symbol##_int8, code, name, EW_INT8, tag, EW_APART, prepare_int8, run_8, NULL, NULL)         \
  EW_OPERATOR(symbol##_int16, code, name, EW_INT16, tag, EW_APART, prepare_int16, run_direct, NULL, NULL) \
  EW_OPERATOR(symbol##_float32, code, name, EW_FLOAT32, tag, EW_APART, prepare_float32, run_float32, NULL, NULL)

EW_LAYER(ew_conv_2d, kConv2d, "CONV_2D", 1, run_conv_int8)
EW_LAYER(ew_depthwise_conv_2d, kDepthwiseConv2d, "DEPTHWISE_CONV_2D", 2, run_depthwise_int8)
EW_LAYER(ew_fully_connected, kFullyConnected, "FULLY_CONNECTED", 8, run_conv_int8)
EW_OPERATOR(ew_transpose_conv, kTransposeConv, "TRANSPOSE_CONV", EW_ANY_TYPE, 49, EW_APART, prepare_transposed,
            run_transposed, NULL, NULL)
