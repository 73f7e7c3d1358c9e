// Operators that move elements without looking at them. An output's shape is the one that the file declares.
#define EW_NO_HELIUM 1
#include "micro/interpreter/node.h"

enum {
  kSpaceToDepth = 26,
  kSplit = 49,
  kShape = 77,
  kPack = 83,
  kUnpack = 88,
  kFill = 94,
  kSplitV = 102,
  kImag = 133,
  kBitcast = 159
};

#define EW_MOVEMENT(symbol, code, name, tag, placing, prepare, run) \
  EW_OPERATOR(symbol, code, name, EW_ANY_TYPE, tag, placing, prepare, run, NULL, NULL)

typedef struct {
  ew_ref input, output;
  uint32_t bytes;
} reshape_step;

static void prepare_reshape(ew_node* node) {
  const int is_shape = node->op->code == kShape;
  const ew_tensor *input = &node->input.tensor, *output = &node->output.tensor;
  const reshape_step step = {is_shape ? EW_IN_MODEL | node->input.shape.start : node->input.place, node->output.place,
                             output->bytes};
  ew_types_fit(node, node->op->code == kBitcast || output->type == (is_shape ? (int32_t)EW_INT32 : input->type));
  ew_shapes_fit(node, output->bytes == (is_shape ? 4 * (uint32_t)input->rank : input->bytes));
  ew_node_keep(node, &step, sizeof(step));
}

static void run_reshape(const void* data, ew_memory* memory) {
  const reshape_step* step = (const reshape_step*)data;
  if (step->input != step->output) memcpy(ew_at(memory, step->output), ew_at(memory, step->input), step->bytes);
}

EW_MOVEMENT(ew_reshape, 22, "RESHAPE", 0, EW_IN_PLACE, prepare_reshape, run_reshape)
EW_MOVEMENT(ew_squeeze, 43, "SQUEEZE", 0, EW_IN_PLACE, prepare_reshape, run_reshape)
EW_MOVEMENT(ew_expand_dims, 70, "EXPAND_DIMS", 0, EW_IN_PLACE, prepare_reshape, run_reshape)
EW_MOVEMENT(ew_bitcast, kBitcast, "BITCAST", 0, EW_IN_PLACE, prepare_reshape, run_reshape)
EW_MOVEMENT(ew_shape, kShape, "SHAPE", 0, EW_APART, prepare_reshape, run_reshape)

typedef struct {
  ew_ref shapes[2], output;
  int32_t ranks[2], rank, type;
} shapes_step;

static void prepare_broadcast_args(ew_node* node) {
  ew_operand other;
  ew_node_input(node, 1, 1, &other);
  const shapes_step step = {{node->input.place, other.place},
                            node->output.place,
                            {node->input.elements, other.elements},
                            node->output.elements,
                            node->output.tensor.type};
  ew_types_fit(node, (step.type == EW_INT32 || step.type == EW_INT64) && node->input.tensor.type == step.type &&
                         other.tensor.type == step.type);
  ew_shapes_fit(node, step.rank == ew_max(step.ranks[0], step.ranks[1]));
  ew_node_keep(node, &step, sizeof(step));
}

static void run_broadcast_args(const void* data, ew_memory* memory) {
  const shapes_step* step = (const shapes_step*)data;
  for (int32_t back = 1; back <= step->rank; ++back) {
    int64_t length = 1;
    for (int32_t i = 0; i < 2; ++i) {
      if (back > step->ranks[i]) continue;
      const int64_t own = ew_load_wide(step->type, ew_at(memory, step->shapes[i]), step->ranks[i] - back);
      ew_require(memory, own == 1 || length == 1 || own == length);
      if (own != 1) length = own;
    }
    ew_store_wide(step->type, ew_at(memory, step->output), step->rank - back, length);
  }
}

EW_MOVEMENT(ew_broadcast_args, 145, "BROADCAST_ARGS", 0, EW_APART, prepare_broadcast_args, run_broadcast_args)

typedef struct {
  ew_ref place;
  int32_t bytes;  ///< In each row of the whole.
} joined_part;

typedef struct {
  ew_ref parts, whole;
  int32_t count, rows;
} join_step;

/// The parts are the inputs or, for an operator with several, the outputs. `stacks`: they lack the axis.
static void prepare_parts(ew_node* node, const ew_operand* joined, int32_t axis, int stacks) {
  join_step* step = (join_step*)ew_node_step(node, sizeof(join_step));
  const ew_tensor* whole = &joined->tensor;
  const int splits = node->op->placing == EW_SEVERAL_OUTPUTS;
  axis = ew_node_axis(node, axis, whole->rank);
  step->whole = joined->place;
  step->count = splits ? node->outputs.count : node->inputs.count;
  step->rows = ew_elements_between(whole, 0, axis);
  if (!ew_shapes_fit(node, step->count <= ew_min(whole->shape[axis], EW_MAX_BYTES / 8))) return;
  joined_part* parts = (joined_part*)ew_node_table(node, step->count * (int32_t)sizeof(joined_part), &step->parts);
  uint32_t total = 0;
  for (int32_t i = 0; i < step->count; ++i) {
    ew_operand part;
    if (splits) {
      ew_node_output(node, i, &part);
    } else {
      ew_node_input(node, i, 1, &part);
    }
    const ew_tensor* tensor = &part.tensor;
    const int keeps_scale = splits || stacks || part.element_size > 2 ||
                            (tensor->scale == whole->scale && tensor->zero_point == whole->zero_point);
    ew_supported(node, tensor->type == whole->type && keeps_scale, "parts of another type or scale");
    for (int32_t j = 0; !stacks && j < whole->rank; ++j)
      ew_shapes_fit(node, j == axis || tensor->shape[j] == whole->shape[j]);
    if (!ew_shapes_fit(node, part.elements % step->rows == 0 && (total += tensor->bytes) <= whole->bytes)) return;
    if (parts != NULL) {
      parts[i].place = part.place;
      parts[i].bytes = (int32_t)tensor->bytes / step->rows;
    }
  }
  ew_shapes_fit(node, total == whole->bytes);
}

static void prepare_join(ew_node* node) {
  const int packs = node->op->code == kPack;
  ew_supported(node, packs || ew_option(node, 1, 1, 0) == 0, "a fused activation");
  prepare_parts(node, &node->output, ew_option(node, packs, 4, 0), packs);
}

static void prepare_split(ew_node* node) {
  const int32_t code = node->op->code;
  ew_operand other;
  ew_node_input(node, code == kSplitV ? 2 : 1, code != kUnpack, &other);
  const int32_t axis =
      code == kUnpack ? ew_option(node, 1, 4, 0) : ew_node_integer(node, code == kSplit ? &node->input : &other, 0);
  prepare_parts(node, code == kSplit ? &other : &node->input, axis, code == kUnpack);
}

static void run_parts(const void* data, ew_memory* memory) {
  const join_step* step = (const join_step*)data;
  const joined_part* parts = (const joined_part*)ew_at(memory, step->parts);
  const int splits = memory->op->placing == EW_SEVERAL_OUTPUTS;
  char* whole = (char*)ew_at(memory, step->whole);
  for (int32_t row = 0; row < step->rows; ++row) {
    for (const joined_part* part = parts; part != parts + step->count; whole += part++->bytes) {
      char* piece = (char*)ew_at(memory, part->place) + row * part->bytes;
      memcpy(splits ? piece : whole, splits ? whole : piece, (size_t)part->bytes);
    }
  }
}

EW_MOVEMENT(ew_concatenation, 2, "CONCATENATION", 10, EW_APART, prepare_join, run_parts)
EW_MOVEMENT(ew_pack, kPack, "PACK", 59, EW_APART, prepare_join, run_parts)
EW_MOVEMENT(ew_split, kSplit, "SPLIT", 0, EW_SEVERAL_OUTPUTS, prepare_split, run_parts)
EW_MOVEMENT(ew_split_v, kSplitV, "SPLIT_V", 0, EW_SEVERAL_OUTPUTS, prepare_split, run_parts)
EW_MOVEMENT(ew_unpack, kUnpack, "UNPACK", 64, EW_SEVERAL_OUTPUTS, prepare_split, run_parts)

typedef struct {
  ew_ref value;  ///< EW_NOWHERE for `zero`.
  int32_t zero[2];
  ew_ref output;
  int32_t element_size, count;
} fill_step;

/// With the input at this position, if the node has it.
static fill_step filling(ew_node* node, int32_t position, int32_t zero) {
  ew_operand value;
  ew_node_input(node, position, node->op->code == kFill, &value);
  ew_types_fit(node,
               node->output.tensor.bytes > 0 && (value.index == -1 || value.tensor.type == node->output.tensor.type));
  const fill_step step = {value.place, {zero, 0}, node->output.place, node->output.element_size, node->output.elements};
  return step;
}

static void prepare_fill(ew_node* node) {
  const fill_step step = filling(node, 1, 0);
  ew_node_keep(node, &step, sizeof(step));
}

static void run_fill(const void* data, ew_memory* memory) {
  const fill_step* step = (const fill_step*)data;
  ew_fill(step->value != EW_NOWHERE ? ew_at(memory, step->value) : (const void*)step->zero, step->element_size,
          ew_at(memory, step->output), step->count);
}

EW_MOVEMENT(ew_fill_op, kFill, "FILL", 0, EW_APART, prepare_fill, run_fill)
EW_MOVEMENT(ew_zeros_like, 93, "ZEROS_LIKE", 0, EW_IN_PLACE, prepare_fill, run_fill)

typedef struct {
  ew_ref from, to;
  int32_t element_size;
  ew_walk walk;
} copy_step;

typedef struct {
  fill_step fill;
  copy_step copy;
} pad_step;

/// In elements.
static int32_t stride_of(const ew_tensor* tensor, int32_t axis) {
  return ew_elements_between(tensor, axis + 1, tensor->rank);
}

static copy_step whole_copy(ew_node* node) {
  const copy_step step = {node->input.place, node->output.place, node->input.element_size, {0, {{0, 0, 0}}}};
  ew_types_fit(node, node->input.tensor.type == node->output.tensor.type && node->output.tensor.bytes > 0);
  return step;
}

static void keep_copy(ew_node* node, const copy_step* step) {
  ew_node_keep(node, step, ew_size_with_walk(sizeof(*step), &step->walk));
}

/// Reads the second input, which has `per_axis` numbers for each axis of the first.
static void read_parameter(ew_node* node, int32_t per_axis, ew_operand* parameter) {
  ew_node_input(node, 1, 1, parameter);
  ew_shapes_fit(node, parameter->elements == per_axis * node->input.tensor.rank &&
                          node->input.tensor.rank == node->output.tensor.rank);
}

static void prepare_pad(ew_node* node) {
  const ew_tensor *input = &node->input.tensor, *output = &node->output.tensor;
  pad_step step = {filling(node, 2, ew_is_quantized(&node->output) ? output->zero_point : 0), whole_copy(node)};
  ew_operand amounts;
  read_parameter(node, 2, &amounts);
  for (int32_t axis = input->rank - 1; axis >= 0; --axis) {
    const int32_t before = ew_node_integer(node, &amounts, 2 * axis),
                  after = ew_node_integer(node, &amounts, 2 * axis + 1);
    if (!ew_shapes_fit(
            node, before >= 0 && after >= 0 && (int64_t)before + after + input->shape[axis] == output->shape[axis]))
      return;
    step.copy.to += (uint32_t)(before * stride_of(output, axis) * step.copy.element_size);
    ew_node_walk(node, &step.copy.walk, input->shape[axis], stride_of(input, axis), stride_of(output, axis));
  }
  ew_node_keep(node, &step, ew_size_with_walk(sizeof(step), &step.copy.walk));
}

static void prepare_transpose(ew_node* node) {
  const ew_tensor *input = &node->input.tensor, *output = &node->output.tensor;
  ew_operand order;
  copy_step step = whole_copy(node);
  read_parameter(node, 1, &order);
  for (int32_t axis = input->rank - 1, seen = 0; axis >= 0; --axis) {
    int32_t source = ew_node_integer(node, &order, axis);
    if (source < 0) source += input->rank;
    if (!ew_shapes_fit(node, source >= 0 && source < input->rank && !(seen >> source & 1) &&
                                 input->shape[source] == output->shape[axis]))
      return;
    seen |= 1 << source;
    ew_node_walk(node, &step.walk, output->shape[axis], stride_of(input, source), stride_of(output, axis));
  }
  keep_copy(node, &step);
}

static void prepare_strided_slice(ew_node* node) {
  enum { kBeginMask, kEndMask, kEllipsisMask, kNewAxisMask, kShrinkMask, kEndIsOffset };
  const ew_tensor* input = &node->input.tensor;
  ew_operand begins, ends, strides;
  copy_step step = whole_copy(node);
  ew_node_input(node, 1, 1, &begins);
  ew_node_input(node, 2, 1, &ends);
  ew_node_input(node, 3, 1, &strides);
  ew_supported(node, !ew_option(node, kEllipsisMask, 4, 0) && !ew_option(node, kNewAxisMask, 4, 0),
               "an ellipsis or a new axis");
  int32_t count = 1;
  for (int32_t axis = input->rank - 1; axis >= 0; --axis) {
    const int32_t size = input->shape[axis];
    int32_t bounds[2] = {0, size}, stride = 1;
    if (axis < begins.elements) {
      const int shrinks = ew_option(node, kShrinkMask, 4, 0) >> axis & 1;
      stride = shrinks ? 1 : ew_clamp(ew_node_integer(node, &strides, axis), -size, size);
      for (int32_t side = 0; side < 2; ++side) {
        int32_t given = ew_node_integer(node, side == 0 ? &begins : &ends, axis);
        if (side == 1 && ew_option(node, kEndIsOffset, 1, 0)) given = ew_saturate((int64_t)given + bounds[0], 32);
        const int32_t low = stride < 0 ? -1 : 0;
        const int masked = !shrinks && (ew_option(node, kBeginMask + side, 4, 0) >> axis & 1);
        bounds[side] = masked ? low + (side == (stride > 0) ? size : 0)
                              : ew_clamp(given < 0 ? given + size : given, low, low + size);
      }
      if (shrinks) bounds[1] = ew_min(bounds[0] + 1, size);
    }
    const int32_t length = stride == 0 ? 0 : (bounds[1] - bounds[0] + stride - (stride > 0 ? 1 : -1)) / stride;
    if (!ew_shapes_fit(node, length > 0)) return;
    step.from += (uint32_t)(bounds[0] * stride_of(input, axis) * step.element_size);
    ew_node_walk(node, &step.walk, length, stride * stride_of(input, axis), count);
    count *= length;
  }
  ew_shapes_fit(node, count == node->output.elements);
  keep_copy(node, &step);
}

static void prepare_reverse(ew_node* node) {
  const ew_tensor* input = &node->input.tensor;
  copy_step step = whole_copy(node);
  ew_operand axes;
  ew_node_input(node, 1, 1, &axes);
  ew_shapes_fit(node, node->input.elements == node->output.elements);
  int32_t reversed = 0;
  for (int32_t i = 0; i < axes.elements; ++i)
    reversed |= 1 << ew_node_axis(node, ew_node_integer(node, &axes, i), input->rank);
  for (int32_t axis = input->rank - 1; axis >= 0; --axis) {
    const int32_t stride = stride_of(input, axis), flips = reversed >> axis & 1;
    step.from += (uint32_t)(flips * (input->shape[axis] - 1) * stride * step.element_size);
    ew_node_walk(node, &step.walk, input->shape[axis], flips ? -stride : stride, stride);
  }
  keep_copy(node, &step);
}

static void prepare_broadcast(ew_node* node) {
  copy_step step = whole_copy(node);
  ew_broadcast_walk(node, &node->input.tensor, &node->output.tensor, 0, &step.walk);
  keep_copy(node, &step);
}

/// Between [rows, block, columns, run] in space and [rows, columns, block, run] in depth.
static void prepare_depth(ew_node* node) {
  const int to_depth = node->op->code == kSpaceToDepth;
  const ew_tensor* space = to_depth ? &node->input.tensor : &node->output.tensor;
  const ew_tensor* depth = to_depth ? &node->output.tensor : &node->input.tensor;
  const int64_t block = ew_option(node, 0, 4, 0);
  copy_step step = whole_copy(node);
  if (!ew_shapes_fit(node, space->rank == 4 && depth->rank == 4 && space->shape[1] == depth->shape[1] * block &&
                               space->shape[2] == depth->shape[2] * block && space->shape[0] == depth->shape[0] &&
                               space->bytes == depth->bytes))
    return;
  const int32_t run = (int32_t)block * space->shape[3], columns = depth->shape[2], band = columns * depth->shape[3];
  const int32_t axes[4][3] = {{run, 1, 1},
                              {(int32_t)block, columns * run, run},
                              {columns, run, depth->shape[3]},
                              {depth->shape[0] * depth->shape[1], band, band}};
  for (int32_t i = 0; i < 4; ++i)
    ew_node_walk(node, &step.walk, axes[i][0], axes[i][to_depth ? 1 : 2], axes[i][to_depth ? 2 : 1]);
  keep_copy(node, &step);
}

static void prepare_complex_part(ew_node* node) {
  const copy_step step = {node->input.place + (node->op->code == kImag ? 4 : 0),
                          node->output.place,
                          4,
                          {1, {{node->output.elements, 2, 1}}}};
  ew_types_fit(node, node->input.tensor.type == EW_COMPLEX64 && node->output.tensor.type == EW_FLOAT32);
  ew_shapes_fit(node, node->input.elements == node->output.elements);
  keep_copy(node, &step);
}

static void run_copy(const void* data, ew_memory* memory) {
  const copy_step* step = (const copy_step*)data;
  ew_copy(&step->walk, step->element_size, ew_at(memory, step->from), ew_at(memory, step->to));
}

static void run_pad(const void* step, ew_memory* memory) {
  run_fill(&((const pad_step*)step)->fill, memory);
  run_copy(&((const pad_step*)step)->copy, memory);
}

EW_MOVEMENT(ew_pad, 34, "PAD", 0, EW_APART, prepare_pad, run_pad)
EW_MOVEMENT(ew_padv2, 60, "PADV2", 0, EW_APART, prepare_pad, run_pad)
EW_MOVEMENT(ew_transpose, 39, "TRANSPOSE", 0, EW_APART, prepare_transpose, run_copy)
EW_MOVEMENT(ew_strided_slice, 45, "STRIDED_SLICE", 32, EW_APART, prepare_strided_slice, run_copy)
EW_MOVEMENT(ew_reverse_v2, 105, "REVERSE_V2", 0, EW_APART, prepare_reverse, run_copy)
EW_MOVEMENT(ew_broadcast_to, 130, "BROADCAST_TO", 0, EW_APART, prepare_broadcast, run_copy)
EW_MOVEMENT(ew_depth_to_space, 5, "DEPTH_TO_SPACE", 94, EW_APART, prepare_depth, run_copy)
EW_MOVEMENT(ew_space_to_depth, kSpaceToDepth, "SPACE_TO_DEPTH", 19, EW_APART, prepare_depth, run_copy)
EW_MOVEMENT(ew_real, 134, "REAL", 0, EW_APART, prepare_complex_part, run_copy)
EW_MOVEMENT(ew_imag, kImag, "IMAG", 0, EW_APART, prepare_complex_part, run_copy)
