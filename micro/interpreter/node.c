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

void* ew_node_table(ew_node* node, int32_t bytes, ew_ref* place) {
  *place = node->end;
  if (!ew_supported(node, bytes >= 0 && bytes <= EW_MAX_BYTES && node->end <= 4U * EW_MAX_BYTES,
                    "the arena would be too large"))
    return NULL;
  node->end += (uint32_t)ew_round_up(bytes, 4);
  return node->arena != NULL ? node->arena + *place : NULL;
}

void* ew_node_step(ew_node* node, size_t bytes) {
  ew_ref place;
  void* step = ew_node_table(node, (int32_t)bytes, &place);
  return memset(step != NULL ? step : node->spare_step, 0, bytes);
}

ew_ref ew_node_scratch(ew_node* node, int32_t bytes) { return ew_planner_add(node->planner, -1, (uint32_t)bytes); }

void ew_node_input(ew_node* node, int32_t position, int needed, ew_operand* operand) {
  ew_read_operand(node->reader, position < node->inputs.count ? ew_item(node->reader, node->inputs, position) : -1,
                  operand);
  ew_valid(node, !needed || operand->index != -1, "an input is missing");
  if (operand->index == -1 || operand->place != EW_NOWHERE) return;
  operand->place = ew_planner_find(node->planner, operand->index);
  ew_supported(node, operand->place != EW_NOWHERE || !operand->is_variable, "it reads a variable");
  ew_valid(node, operand->place != EW_NOWHERE, "it reads a tensor that nothing has written");
}

int32_t ew_node_integer(ew_node* node, const ew_operand* constant, int32_t index) {
  if (!ew_supported(node, ew_is_constant(constant) && constant->tensor.type == EW_INT32,
                    "a parameter is no int32 constant"))
    return 0;
  const ew_vector values = {constant->place - EW_IN_MODEL, constant->elements};
  return ew_item(node->reader, values, index);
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
