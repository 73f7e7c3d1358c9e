// BATCH_MATMUL.
#include "micro/interpreter/node.h"
#include "micro/kernels/matmul.h"

typedef struct {
  ew_layer layer;
  ew_ref a, b, output, scratch;
  int32_t multiplier;
  int8_t shift;
  float bounds[2];
  ew_matmul matmul;
} matmul_step;

static void prepare(ew_node* node) {
  ew_operand b;
  ew_node_input(node, 1, 1, &b);
  const ew_tensor *left = &node->input.tensor, *right = &b.tensor, *output = &node->output.tensor;
  ew_types_fit(node, output->type == left->type &&
                         (right->type == left->type || (left->type == EW_INT16 && right->type == EW_INT8)));
  if (!ew_shapes_fit(node, ew_min(left->rank, ew_min(right->rank, output->rank)) >= 2)) return;
  const int turns_a = ew_option(node, 0, 1, 0) != 0, turns_b = ew_option(node, 1, 1, 0) != 0;
  const int32_t rows = left->shape[left->rank - 2 + turns_a], depth = left->shape[left->rank - 1 - turns_a];
  const int32_t columns = right->shape[right->rank - 1 - turns_b];
  const ew_format a_format = ew_format_of(node, &node->input), b_format = ew_format_of(node, &b);
  matmul_step step;
  memset(&step, 0, sizeof(step));
  const ew_layer layer = {{rows, {1, 1, 1, 1, 1, 0}, {1, 1, 1, 1, 1, 0}, depth, columns},
                          1,
                          left->type == EW_INT8 ? ew_round_up(depth, 4) : depth,
                          depth,
                          a_format.zero_point,
                          -a_format.zero_point,
                          0,
                          ew_format_of(node, &node->output)};
  const ew_matmul matmul = {turns_a ? 1 : depth, turns_a ? rows : 1,  turns_b ? depth : 1, turns_b ? 1 : columns,
                            right->type,         b_format.zero_point, {0, {{0, 0, 0}}}};
  const ew_factor factor =
      ew_factor_of((double)ew_rounded(a_format.scale * b_format.scale) / (double)layer.output.scale);
  step.layer = layer;
  step.matmul = matmul;
  step.a = node->input.place;
  step.b = b.place;
  step.output = node->output.place;
  step.multiplier = factor.multiplier;
  step.shift = (int8_t)factor.shift;
  ew_activate(node, 0, &step.layer.output, step.bounds);
  ew_broadcast_walk(node, left, right, 2, &step.matmul.matrices);
  ew_supported(node, depth < EW_MAX_BYTES / 32 && b.elements < EW_MAX_BYTES / 4, "matrices of this size");
  if (!ew_shapes_fit(node, right->shape[right->rank - 2 + turns_b] == depth &&
                               output->shape[output->rank - 2] == rows && ew_depth(&node->output) == columns))
    return;
  if (left->type == EW_INT8) step.scratch = ew_node_scratch(node, ew_matmul_s8_scratch_bytes(&layer.window));
  if (left->type == EW_FLOAT32)
    step.scratch = ew_node_scratch(node, ew_matmul_f32_scratch_bytes(&matmul, &layer.window));
  ew_node_keep(node, &step, ew_size_with_walk(sizeof(step), &step.matmul.matrices));
}

static ew_linear linear_of(const matmul_step* step) {
  const ew_linear linear = {&step->layer, NULL, NULL, &step->multiplier, &step->shift, NULL};
  return linear;
}

static void run_int8(const void* data, ew_memory* memory) {
  const matmul_step* step = (const matmul_step*)data;
  ew_linear linear = linear_of(step);
  linear.finish = ew_is_fraction(step->multiplier, step->shift) ? ew_finish_whole : ew_finish_any;
  ew_matmul_s8(&step->matmul, &linear, (const int8_t*)ew_at(memory, step->a), (const int8_t*)ew_at(memory, step->b),
               (int8_t*)ew_at(memory, step->output), ew_at(memory, step->scratch));
}

static void run_int16(const void* data, ew_memory* memory) {
  const matmul_step* step = (const matmul_step*)data;
  const ew_linear linear = linear_of(step);
  const ew_integer_layer form = {EW_INT16, EW_INT64, EW_SUMS_WIDE, 0};
  ew_matmul_integer(&step->matmul, &linear, &form, NULL, ew_at(memory, step->a), ew_at(memory, step->b),
                    ew_at(memory, step->output));
}

static void run_float32(const void* data, ew_memory* memory) {
  const matmul_step* step = (const matmul_step*)data;
  const ew_linear linear = linear_of(step);
  ew_matmul_f32(&step->matmul, &linear, step->bounds[0], step->bounds[1], (const float*)ew_at(memory, step->a),
                (const float*)ew_at(memory, step->b), (float*)ew_at(memory, step->output),
                ew_at(memory, step->scratch));
}

EW_OPERATOR(ew_batch_matmul_int8, 126, "BATCH_MATMUL", EW_INT8, 101, EW_APART, prepare, run_int8, NULL, NULL)
EW_OPERATOR(ew_batch_matmul_int16, 126, "BATCH_MATMUL", EW_INT16, 101, EW_APART, prepare, run_int16, NULL, NULL)
EW_OPERATOR(ew_batch_matmul_float32, 126, "BATCH_MATMUL", EW_FLOAT32, 101, EW_APART, prepare, run_float32, NULL, NULL)
