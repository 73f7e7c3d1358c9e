// Operators that move elements without looking at them. An output's shape is the one that the file declares.
#define EW_NO_HELIUM 1
#include "micro/interpreter/node.h"
#include "micro/kernels/walk.h"

enum {
  kConcatenation = 2,
  kReshape = 22,
  kPad = 34,
  kTranspose = 39,
  kSqueeze = 43,
  kStridedSlice = 45,
  kExpandDims = 70,
  kShape = 77,
  kPack = 83
};

typedef struct {
  ew_ref input, output;
  uint32_t bytes;
} reshape_step;

static void prepare_reshape(ew_node* node) {
  reshape_step* step = (reshape_step*)ew_node_step(node, sizeof(reshape_step));
  const int is_shape = node->op->code == kShape;
  step->input = is_shape ? EW_IN_MODEL | node->input.shape.start : node->input.place;
  step->output = node->output.place;
  step->bytes = node->output.tensor.bytes;
  ew_supported(node, node->output.tensor.type == (is_shape ? (int32_t)EW_INT32 : node->input.tensor.type),
               "this mix of types");
  ew_shapes_fit(node, node->output.elements == (is_shape ? node->input.tensor.rank : node->input.elements));
}

static void run_reshape(const void* data, const ew_memory* memory) {
  const reshape_step* step = (const reshape_step*)data;
  if (step->input != step->output) memcpy(ew_at(memory, step->output), ew_at(memory, step->input), step->bytes);
}

const ew_operator ew_reshape = {kReshape, "RESHAPE", EW_ANY_TYPE, 0, 1, prepare_reshape, run_reshape, NULL};
const ew_operator ew_squeeze = {kSqueeze, "SQUEEZE", EW_ANY_TYPE, 0, 1, prepare_reshape, run_reshape, NULL};
const ew_operator ew_expand_dims = {kExpandDims, "EXPAND_DIMS", EW_ANY_TYPE, 0, 1, prepare_reshape, run_reshape, NULL};
const ew_operator ew_shape = {kShape, "SHAPE", EW_ANY_TYPE, 0, 0, prepare_reshape, run_reshape, NULL};

typedef struct {
  ew_ref input;
  int32_t bytes;  ///< In each row of the output.
} joined_part;

typedef struct {
  ew_ref parts, output;
  int32_t count, rows;
} join_step;

static void prepare_join(ew_node* node) {
  join_step* step = (join_step*)ew_node_step(node, sizeof(join_step));
  const ew_tensor* output = &node->output.tensor;
  const int packs = node->op->code == kPack;
  int32_t axis = ew_option(node, packs, 4, 0);
  ew_supported(node, packs || ew_option(node, 1, 1, 0) == 0, "a fused activation");
  if (!ew_shapes_fit(node, axis >= -output->rank && axis < output->rank &&
                               node->inputs.count <= output->shape[(axis + output->rank) % output->rank]))
    return;
  if (axis < 0) axis += output->rank;
  step->output = node->output.place;
  step->count = node->inputs.count;
  step->rows = 1;
  for (int32_t i = 0; i < axis; ++i) step->rows *= output->shape[i];
  joined_part* parts = (joined_part*)ew_node_table(
      node, ew_min(step->count, EW_MAX_BYTES / 4) * (int32_t)sizeof(joined_part), &step->parts);
  uint32_t total = 0;
  for (int32_t i = 0; i < step->count; ++i) {
    ew_operand part;
    ew_node_input(node, i, 1, &part);
    const ew_tensor* tensor = &part.tensor;
    ew_supported(
        node,
        tensor->type == output->type && tensor->scale == output->scale && tensor->zero_point == output->zero_point,
        "parts of another type or scale");
    for (int32_t j = 0; !packs && j < output->rank; ++j)
      ew_shapes_fit(node, j == axis || tensor->shape[j] == output->shape[j]);
    if (!ew_shapes_fit(node, part.elements % step->rows == 0 && (total += tensor->bytes) <= output->bytes)) return;
    if (parts != NULL) {
      parts[i].input = part.place;
      parts[i].bytes = (int32_t)tensor->bytes / step->rows;
    }
  }
  ew_shapes_fit(node, total == output->bytes);
}

static void run_join(const void* data, const ew_memory* memory) {
  const join_step* step = (const join_step*)data;
  const joined_part* parts = (const joined_part*)ew_at(memory, step->parts);
  char* output = (char*)ew_at(memory, step->output);
  for (int32_t row = 0; row < step->rows; ++row) {
    for (const joined_part* part = parts; part != parts + step->count; output += part++->bytes) {
      memcpy(output, (const char*)ew_at(memory, part->input) + row * part->bytes, (size_t)part->bytes);
    }
  }
}

const ew_operator ew_concatenation = {kConcatenation, "CONCATENATION", EW_ANY_TYPE, 10, 0,
                                      prepare_join,   run_join,        NULL};
const ew_operator ew_pack = {kPack, "PACK", EW_ANY_TYPE, 59, 0, prepare_join, run_join, NULL};

typedef struct {
  ew_walk walk;
  ew_ref from, to;
  int32_t element_size;
  ew_ref padded;  ///< Is first filled with `padded_count` of `padding`.
  int32_t padded_count;
  int32_t padding[2];
} copy_step;

/// In elements.
static int32_t stride_of(const ew_tensor* tensor, int32_t axis) {
  int32_t stride = 1;
  while (++axis < tensor->rank) stride *= tensor->shape[axis];
  return stride;
}

/// Also reads the second input, which has `per_axis` numbers for each axis of the first.
static copy_step* prepare_copy(ew_node* node, int32_t per_axis, ew_operand* parameter) {
  copy_step* step = (copy_step*)ew_node_step(node, sizeof(copy_step));
  step->from = node->input.place;
  step->to = node->output.place;
  step->element_size = node->input.element_size;
  ew_node_input(node, 1, 1, parameter);
  ew_supported(node, node->input.tensor.type == node->output.tensor.type, "this mix of types");
  ew_shapes_fit(node, per_axis == 0 || (parameter->elements == per_axis * node->input.tensor.rank &&
                                        node->input.tensor.rank == node->output.tensor.rank));
  return step;
}

static void add_axis(ew_node* node, copy_step* step, int32_t length, int32_t from, int32_t to) {
  ew_supported(node, ew_walk_add(&step->walk, length, from, to), "a copy over 6 axes");
}

static void prepare_pad(ew_node* node) {
  const ew_tensor *input = &node->input.tensor, *output = &node->output.tensor;
  ew_operand amounts;
  copy_step* step = prepare_copy(node, 2, &amounts);
  step->padded = step->to;
  step->padded_count = node->output.elements;
  step->padding[0] = output->zero_point;
  for (int32_t axis = input->rank - 1; axis >= 0; --axis) {
    const int32_t before = ew_node_integer(node, &amounts, 2 * axis),
                  after = ew_node_integer(node, &amounts, 2 * axis + 1);
    if (!ew_shapes_fit(
            node, before >= 0 && after >= 0 && (int64_t)before + after + input->shape[axis] == output->shape[axis]))
      return;
    step->to += (uint32_t)(before * stride_of(output, axis) * step->element_size);
    add_axis(node, step, input->shape[axis], stride_of(input, axis), stride_of(output, axis));
  }
}

static void prepare_transpose(ew_node* node) {
  const ew_tensor *input = &node->input.tensor, *output = &node->output.tensor;
  ew_operand order;
  copy_step* step = prepare_copy(node, 1, &order);
  for (int32_t axis = input->rank - 1, seen = 0; axis >= 0; --axis) {
    int32_t source = ew_node_integer(node, &order, axis);
    if (source < 0) source += input->rank;
    if (!ew_shapes_fit(node, source >= 0 && source < input->rank && !(seen >> source & 1) &&
                                 input->shape[source] == output->shape[axis]))
      return;
    seen |= 1 << source;
    add_axis(node, step, output->shape[axis], stride_of(input, source), stride_of(output, axis));
  }
}

static void prepare_strided_slice(ew_node* node) {
  enum { kBeginMask, kEndMask, kEllipsisMask, kNewAxisMask, kShrinkMask, kEndIsOffset };
  const ew_tensor* input = &node->input.tensor;
  ew_operand begins, ends, strides;
  copy_step* step = prepare_copy(node, 0, &begins);
  ew_node_input(node, 2, 1, &ends);
  ew_node_input(node, 3, 1, &strides);
  ew_supported(node,
               !ew_option(node, kEllipsisMask, 4, 0) && !ew_option(node, kNewAxisMask, 4, 0) &&
                   !ew_option(node, kEndIsOffset, 1, 0),
               "an ellipsis, a new axis or an offset");
  int32_t count = 1;
  for (int32_t axis = input->rank - 1; axis >= 0; --axis) {
    const int32_t size = input->shape[axis];
    int32_t bounds[2] = {0, size}, stride = 1;
    if (axis < begins.elements) {
      const int shrinks = ew_option(node, kShrinkMask, 4, 0) >> axis & 1;
      stride = shrinks ? 1 : ew_clamp(ew_node_integer(node, &strides, axis), -size, size);
      for (int32_t side = 0; side < 2; ++side) {
        const int32_t given = ew_node_integer(node, side == 0 ? &begins : &ends, axis), low = stride < 0 ? -1 : 0;
        const int masked = !shrinks && (ew_option(node, kBeginMask + side, 4, 0) >> axis & 1);
        bounds[side] = masked ? low + (side == (stride > 0) ? size : 0)
                              : ew_clamp(given < 0 ? given + size : given, low, low + size);
      }
      if (shrinks) bounds[1] = ew_min(bounds[0] + 1, size);
    }
    const int32_t length = stride == 0 ? 0 : (bounds[1] - bounds[0] + stride - (stride > 0 ? 1 : -1)) / stride;
    if (!ew_shapes_fit(node, length > 0)) return;
    step->from += (uint32_t)(bounds[0] * stride_of(input, axis) * step->element_size);
    add_axis(node, step, length, stride * stride_of(input, axis), count);
    count *= length;
  }
  ew_shapes_fit(node, count == node->output.elements);
}

static void run_copy(const void* data, const ew_memory* memory) {
  const copy_step* step = (const copy_step*)data;
  if (step->padded_count > 0)
    ew_fill(step->padding, step->element_size, ew_at(memory, step->padded), step->padded_count);
  ew_copy(&step->walk, step->element_size, ew_at(memory, step->from), ew_at(memory, step->to));
}

const ew_operator ew_pad = {kPad, "PAD", EW_ANY_TYPE, 0, 0, prepare_pad, run_copy, NULL};
const ew_operator ew_transpose = {kTranspose, "TRANSPOSE", EW_ANY_TYPE, 0, 0, prepare_transpose, run_copy, NULL};
const ew_operator ew_strided_slice = {kStridedSlice,         "STRIDED_SLICE", EW_ANY_TYPE, 32, 0,
                                      prepare_strided_slice, run_copy,        NULL};
