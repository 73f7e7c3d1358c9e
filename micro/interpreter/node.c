#define EW_NO_HELIUM 1
#include "micro/interpreter/node.h"

#include <float.h>

int ew_valid(ew_node* node, int condition, const char* reason) {
  return ew_check(node->reader, condition, EW_INVALID_MODEL, reason);
}

int ew_supported(ew_node* node, int condition, const char* reason) {
  return ew_check(node->reader, condition, EW_UNSUPPORTED, reason);
}

int ew_shapes_fit(ew_node* node, int condition) { return ew_valid(node, condition, "its tensors' shapes do not fit"); }

int ew_types_fit(ew_node* node, int condition) { return ew_supported(node, condition, "this mix of types"); }

int32_t ew_elements_between(const ew_tensor* tensor, int32_t first, int32_t end) {
  int32_t count = 1;
  for (int32_t axis = ew_max(first, 0); axis < ew_min(end, tensor->rank); ++axis) count *= tensor->shape[axis];
  return count;
}

void* ew_node_table(ew_node* node, int32_t bytes, ew_ref* place) {
  ew_pass* pass = node->pass;
  *place = pass->end;
  if (!ew_supported(node, bytes >= 0 && bytes <= EW_MAX_BYTES && pass->end <= 4U * EW_MAX_BYTES,
                    "the arena would be too large"))
    return NULL;
  pass->end += (uint32_t)ew_round_up(bytes, 4);
  return pass->arena != NULL ? pass->arena + *place : NULL;
}

void* ew_node_step(ew_node* node, size_t bytes) {
  ew_ref place;
  void* step = ew_node_table(node, (int32_t)bytes, &place);
  return memset(step != NULL ? step : node->pass->spare_step, 0, bytes);
}

void ew_node_keep(ew_node* node, const void* step, size_t bytes) { memcpy(ew_node_step(node, bytes), step, bytes); }

void ew_node_state(ew_node* node, int32_t bytes, ew_ref* place) {
  ew_supported(node, (node->pass->entered_twice >> (node->reader->graph & 31) & 1) == 0,
               "state in a graph that has two callers");
  ew_node_table(node, bytes, place);
}

ew_ref ew_node_scratch(ew_node* node, int32_t bytes) {
  return ew_planner_lend(node->planner, EW_SCRATCH, (uint32_t)bytes);
}

void ew_node_input(ew_node* node, int32_t position, int needed, ew_operand* operand) {
  ew_read_operand(node->reader, position < node->inputs.count ? ew_item(node->reader, node->inputs, position) : -1,
                  operand);
  ew_valid(node, !needed || operand->index != -1, "an input is missing");
  if (operand->index == -1 || operand->place != EW_NOWHERE) return;
  operand->place = ew_planner_find(node->planner, operand->index);
  ew_supported(node, operand->place != EW_NOWHERE || !operand->is_variable, "it reads a variable");
  ew_valid(node, operand->place != EW_NOWHERE, "it reads a tensor that nothing has written");
}

void ew_node_output(ew_node* node, int32_t position, ew_operand* operand) {
  ew_valid(node, position < node->outputs.count, "an output is missing");
  ew_read_operand(node->reader, position < node->outputs.count ? ew_item(node->reader, node->outputs, position) : -1,
                  operand);
  operand->place = ew_planner_find(node->planner, operand->index);
}

int32_t ew_node_integer(ew_node* node, const ew_operand* constant, int32_t index) {
  const int32_t type = constant->tensor.type;
  ew_supported(node, ew_is_constant(constant) && (type == EW_INT32 || type == EW_INT64),
               "a parameter is no integer constant");
  if (!ew_shapes_fit(node, index >= 0 && index < constant->elements)) return 0;
  return ew_saturate(ew_load_wide(type, node->reader->data + (constant->place - EW_IN_MODEL), index), 32);
}

int32_t ew_node_axis(ew_node* node, int32_t axis, int32_t rank) {
  return ew_shapes_fit(node, axis >= -rank && axis < rank) ? (axis + rank) % rank : 0;
}

int32_t ew_option(ew_node* node, int32_t slot, uint32_t size, int32_t otherwise) {
  return (int32_t)ew_field(node->reader, node->options, slot, size, (uint32_t)otherwise);
}

float ew_real_option(ew_node* node, int32_t slot) { return ew_float_of((uint32_t)ew_option(node, slot, 4, 0)); }

ew_format ew_format_of(ew_node* node, const ew_operand* operand) {
  const ew_tensor* tensor = &operand->tensor;
  ew_format format = {tensor->type, tensor->zero_point, 0, 0, 1};
  if (tensor->type == EW_FLOAT32) return format;
  const int quantized =
      operand->element_size <= 2 && operand->scales.count == 1 && tensor->scale > 0 && tensor->scale <= FLT_MAX;
  if (ew_supported(node, quantized, "a tensor lacks one positive scale")) format.scale = tensor->scale;
  format.max = tensor->type == EW_UINT8 ? UINT8_MAX : tensor->type == EW_INT8 ? INT8_MAX : INT16_MAX;
  format.min = tensor->type == EW_UINT8 ? 0 : -format.max - 1;
  return format;
}

int ew_is_quantized(const ew_operand* operand) { return operand->element_size <= 2 && operand->tensor.scale != 0; }

ew_format ew_any_format(ew_node* node, const ew_operand* operand) {
  if (ew_is_quantized(operand)) return ew_format_of(node, operand);
  const ew_format format = {operand->tensor.type, 0, INT32_MIN, INT32_MAX, 1};
  ew_types_fit(node, format.type != EW_RESOURCE && format.type != EW_COMPLEX64 && format.type != EW_UINT64);
  return format;
}

void ew_activate(ew_node* node, int32_t activation, ew_format* format, float* bounds) {
  enum { kNone, kRelu, kReluN1To1, kRelu6 };
#ifdef EW_FAST_MATH
  const float infinity = FLT_MAX;
#else
  const float infinity = ew_float_of(0x7F800000);
#endif
  ew_supported(node, activation <= kRelu6, "its fused activation");
  bounds[0] = activation == kNone ? -infinity : activation == kReluN1To1 ? -1.0F : 0.0F;
  bounds[1] = activation == kRelu6 ? 6.0F : activation == kReluN1To1 ? 1.0F : infinity;
  if (format->type == EW_FLOAT32 || activation == kNone) return;
  format->min = ew_from_steps(format, ew_round(bounds[0] / format->scale, 0));
  if (activation != kRelu) format->max = ew_from_steps(format, ew_round(bounds[1] / format->scale, 0));
}

ew_factor ew_factor_of(double factor) {
  uint64_t bits;
  EW_MOVE(&bits, &factor, sizeof(bits));
  const uint32_t rounded = (uint32_t)((((bits & 0xFFFFFFFFFFFFFU) | (uint64_t)1 << 52) + (1 << 21)) >> 22);
  ew_factor result = {(int32_t)(rounded >> (rounded >> 31)), (int32_t)((bits >> 52 & 0x7FF) + (rounded >> 31)) - 1022};
  if (result.shift > 30) {
    result.multiplier = INT32_MAX;
    result.shift = 30;
  }
  if (result.shift < -31) result.multiplier = result.shift = 0;
  if (bits >> 63) result.multiplier = -result.multiplier;
  return result;
}

void ew_node_walk(ew_node* node, ew_walk* walk, int32_t length, int32_t a, int32_t b) {
  ew_supported(node, ew_walk_add(walk, length, a, b), "a walk over 6 axes");
}

void ew_broadcast_walk(ew_node* node, const ew_tensor* a, const ew_tensor* b, int32_t inner, ew_walk* walk) {
  const ew_tensor* output = &node->output.tensor;
  ew_shapes_fit(node, ew_elements_between(a, 0, a->rank - output->rank) == 1 &&
                          ew_elements_between(b, 0, b->rank - output->rank) == 1);
  for (int32_t back = inner + 1; back <= output->rank; ++back) {
    const int32_t length = output->shape[output->rank - back];
    const int32_t in_a = back <= a->rank ? a->shape[a->rank - back] : 1;
    const int32_t in_b = back <= b->rank ? b->shape[b->rank - back] : 1;
    ew_shapes_fit(node, (in_a == 1 || in_a == length) && (in_b == 1 || in_b == length));
    ew_node_walk(node, walk, length, in_a > 1 ? ew_elements_between(a, a->rank - back + 1, a->rank) : 0,
                 in_b > 1 ? ew_elements_between(b, b->rank - back + 1, b->rank) : 0);
  }
}

static ew_axis axis_of(ew_node* node, int32_t index, int32_t size, int32_t stride, int32_t dilation) {
  enum { kSame, kValid };
  ew_axis axis = {node->input.tensor.shape[index], node->output.tensor.shape[index], 1, 1, 1, 0};
  const int32_t step = node->input.tensor.shape[3] * (index == 1 ? node->input.tensor.shape[2] : 1);
  const int32_t padding = ew_option(node, 0, 1, kSame);
  const int sane = ew_min(size, ew_min(stride, dilation)) > 0 && ew_max(size, ew_max(stride, dilation)) < 1 << 14 &&
                   dilation <= EW_MAX_BYTES / step && padding <= kValid;
  if (!ew_valid(node, sane, "its window is out of range")) return axis;
  const int32_t extent = (size - 1) * dilation + 1;
  const int32_t length = (axis.input + stride - (padding == kSame ? 1 : extent)) / stride;
  if (!ew_shapes_fit(node, axis.output == length)) return axis;
  axis.size = size;
  axis.stride = stride;
  axis.dilation = dilation;
  axis.padding = ew_max((length - 1) * stride + extent - axis.input, 0) / 2;
  return axis;
}

ew_window ew_window_of(ew_node* node, int32_t height, int32_t width, int32_t dilation_y, int32_t dilation_x) {
  const ew_tensor *input = &node->input.tensor, *output = &node->output.tensor;
  ew_shapes_fit(node, input->rank == 4 && output->rank == 4 && input->shape[0] == output->shape[0]);
  const ew_window window = {input->shape[0], axis_of(node, 1, height, ew_option(node, 2, 4, 0), dilation_y),
                            axis_of(node, 2, width, ew_option(node, 1, 4, 0), dilation_x), input->shape[3],
                            output->shape[3]};
  return window;
}
