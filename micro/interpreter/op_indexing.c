// Operators that read or write at places which may be computed.
#define EW_NO_HELIUM 1
#include "micro/interpreter/node.h"
#include "micro/kernels/indexing.h"

enum { kGather = 36, kSlice = 65, kScatterNd = 122 };

typedef struct {
  ew_ref data, indices, slices;
  float scale;  ///< Of int8 rows that are looked up as floats; else 0.
  int32_t data_bytes, type;
  ew_indexing indexing;
} indexing_step;

static int is_index(const ew_operand* operand) {
  return operand->tensor.type == EW_INT32 || operand->tensor.type == EW_INT64;
}

/// Each `depth` indices replace as many axes of the data, from `axis` on. The first `batch_axes` are shared.
static indexing_step* prepare_indexing(ew_node* node, const ew_operand* data, const ew_operand* indices,
                                       const ew_operand* slices, int32_t batch_axes, int32_t axis, int32_t depth) {
  indexing_step* step = (indexing_step*)ew_node_step(node, sizeof(indexing_step));
  const ew_tensor* tensor = &data->tensor;
  ew_indexing* indexing = &step->indexing;
  ew_types_fit(node, is_index(indices) && tensor->bytes > 0);
  if (!ew_shapes_fit(node, batch_axes >= 0 && batch_axes <= axis && depth <= ew_min(tensor->rank - axis, EW_MAX_AXES)))
    return step;
  step->data = data->place;
  step->indices = indices->place;
  step->slices = slices->place;
  step->data_bytes = (int32_t)tensor->bytes;
  step->type = tensor->type;
  indexing->batches = ew_elements_between(tensor, 0, batch_axes);
  indexing->outer = ew_elements_between(tensor, batch_axes, axis);
  indexing->count = indices->elements / depth / indexing->batches;
  indexing->bytes = ew_elements_between(tensor, axis + depth, tensor->rank) * data->element_size;
  indexing->index_type = indices->tensor.type;
  indexing->depth = depth;
  for (int32_t i = 0; i < depth; ++i) indexing->lengths[i] = tensor->shape[axis + i];
  const int64_t each = (int64_t)indexing->batches * indexing->outer * (indexing->bytes / data->element_size);
  ew_shapes_fit(node, each * indexing->count == slices->elements);
  return step;
}

static void prepare_gather(ew_node* node) {
  const int takes_options = node->op->code == kGather;
  ew_operand indices;
  ew_node_input(node, 1, 1, &indices);
  const int32_t batch_axes = takes_options ? ew_option(node, 1, 4, 0) : 0;
  ew_types_fit(node, node->input.tensor.type == node->output.tensor.type);
  prepare_indexing(node, &node->input, &indices, &node->output,
                   batch_axes < 0 ? batch_axes + indices.tensor.rank : batch_axes,
                   takes_options ? ew_node_axis(node, ew_option(node, 0, 4, 0), node->input.tensor.rank) : 0,
                   takes_options ? 1 : ew_depth(&indices));
}

static void prepare_lookup(ew_node* node) {
  ew_operand table;
  ew_node_input(node, 1, 1, &table);
  indexing_step* step = prepare_indexing(node, &table, &node->input, &node->output, 0, 0, 1);
  const int dequantizes = table.tensor.type == EW_INT8 && node->output.tensor.type == EW_FLOAT32;
  ew_types_fit(node, dequantizes || table.tensor.type == node->output.tensor.type);
  if (dequantizes) step->scale = ew_format_of(node, &table).scale;
}

static void run_gather(const void* data, ew_memory* memory) {
  const indexing_step* step = (const indexing_step*)data;
  void* output = ew_at(memory, step->slices);
  ew_require(memory,
             ew_gather_slices(&step->indexing, ew_at(memory, step->data), ew_at(memory, step->indices), output));
  if (step->scale == 0) return;
  for (int32_t i = step->indexing.count * step->indexing.bytes - 1; i >= 0; --i) {
    ((float*)output)[i] = (float)((const int8_t*)output)[i] * step->scale;
  }
}

static void prepare_scatter(ew_node* node) {
  ew_operand updates;
  ew_node_input(node, 1, 1, &updates);
  ew_types_fit(node, ew_any_format(node, &updates).type == node->output.tensor.type);
  prepare_indexing(node, &node->output, &node->input, &updates, 0, 0, ew_depth(&node->input));
}

static void run_scatter(const void* data, ew_memory* memory) {
  const indexing_step* step = (const indexing_step*)data;
  void* output = memset(ew_at(memory, step->data), 0, (size_t)step->data_bytes);
  ew_require(memory, ew_scatter_slices(&step->indexing, step->type, ew_at(memory, step->indices),
                                       ew_at(memory, step->slices), output));
}

EW_OPERATOR(ew_gather, kGather, "GATHER", EW_ANY_TYPE, 23, EW_APART, prepare_gather, run_gather, NULL, NULL)
EW_OPERATOR(ew_gather_nd, 107, "GATHER_ND", EW_ANY_TYPE, 0, EW_APART, prepare_gather, run_gather, NULL, NULL)
EW_OPERATOR(ew_embedding_lookup, 7, "EMBEDDING_LOOKUP", EW_ANY_TYPE, 0, EW_APART, prepare_lookup, run_gather, NULL,
            NULL)
EW_OPERATOR(ew_scatter_nd, kScatterNd, "SCATTER_ND", EW_ANY_TYPE, 0, EW_APART, prepare_scatter, run_scatter, NULL, NULL)

typedef struct {
  int32_t last_start, stride;  ///< The stride is in bytes.
} part_axis;

/// A copy between a part and the whole that it lies in. The walk goes from the source to the target.
typedef struct {
  ew_ref whole, part;
  ew_ref starts, axes;  ///< With a rank of 0, the start is already in `whole`.
  ew_ref before;        ///< Of an update: the whole as it was.
  uint32_t bytes;       ///< Of the whole.
  uint8_t rank, index_type, element_size;
  ew_walk walk;
} part_step;

static void prepare_part(ew_node* node) {
  const int slices = node->op->code == kSlice;
  ew_operand second, third;
  ew_node_input(node, 1, 1, &second);
  ew_node_input(node, 2, 1, &third);
  const ew_operand *starts = slices ? &second : &third, *part = slices ? &node->output : &second;
  const ew_tensor* whole = &node->input.tensor;
  const int is_fixed = slices && ew_is_constant(starts);
  part_step step = {slices ? node->input.place : node->output.place,
                    part->place,
                    starts->place,
                    0,
                    node->input.place,
                    whole->bytes,
                    (uint8_t)(is_fixed ? 0 : whole->rank),
                    (uint8_t)starts->tensor.type,
                    (uint8_t)part->element_size,
                    {0, {{0, 0, 0}}}};
  ew_types_fit(node, is_index(starts) && part->tensor.type == whole->type && node->output.tensor.type == whole->type &&
                         whole->bytes > 0);
  ew_shapes_fit(node, part->tensor.rank == whole->rank && starts->elements == whole->rank &&
                          (slices || node->output.elements == node->input.elements));
  part_axis axes[EW_MAX_RANK];
  for (int32_t i = whole->rank - 1; i >= 0; --i) {
    const int32_t length = part->tensor.shape[i], start = is_fixed ? ew_node_integer(node, starts, i) : 0;
    const int32_t in_whole = ew_elements_between(whole, i + 1, whole->rank),
                  in_part = ew_elements_between(&part->tensor, i + 1, whole->rank);
    axes[i].last_start = whole->shape[i] - length;
    axes[i].stride = in_whole * step.element_size;
    if (!ew_shapes_fit(node, start >= 0 && start <= axes[i].last_start)) return;
    // A size that is computed could differ from the one that the file declares.
    const int32_t size = slices ? ew_node_integer(node, &third, i) : length;
    ew_supported(node, size == length || (size == -1 && is_fixed && start == axes[i].last_start), "a size that varies");
    step.whole += (uint32_t)(start * axes[i].stride);
    ew_node_walk(node, &step.walk, length, slices ? in_whole : in_part, slices ? in_part : in_whole);
  }
  const size_t bytes = ew_size_with_walk(sizeof(step), &step.walk);
  step.axes = node->pass->end + (uint32_t)bytes;
  ew_node_keep(node, &step, bytes);
  ew_node_keep(node, axes, step.rank * sizeof(part_axis));
}

/// An update that would stick out is moved inside, and a slice fails.
static void run_part(const void* data, ew_memory* memory) {
  const part_step* step = (const part_step*)data;
  const part_axis* axes = (const part_axis*)ew_at(memory, step->axes);
  const int slices = memory->op->code == kSlice;
  char* whole = (char*)ew_at(memory, step->whole);
  int32_t offset = 0;
  for (int32_t i = 0; i < step->rank; ++i) {
    const int32_t given = ew_saturate(ew_load_wide(step->index_type, ew_at(memory, step->starts), i), 32);
    const int32_t start = ew_clamp(given, 0, axes[i].last_start);
    ew_require(memory, !slices || start == given || axes[i].last_start == 0);
    offset += start * axes[i].stride;
  }
  if (slices) {
    ew_copy(&step->walk, step->element_size, whole + offset, ew_at(memory, step->part));
  } else if (step->part != step->whole) {
    if (step->before != step->whole) memcpy(whole, ew_at(memory, step->before), step->bytes);
    ew_copy(&step->walk, step->element_size, ew_at(memory, step->part), whole + offset);
  }
}

EW_OPERATOR(ew_slice, kSlice, "SLICE", EW_ANY_TYPE, 0, EW_APART, prepare_part, run_part, NULL, NULL)
EW_OPERATOR(ew_dynamic_update_slice, 151, "DYNAMIC_UPDATE_SLICE", EW_ANY_TYPE, 0, EW_IN_PLACE, prepare_part, run_part,
            NULL, NULL)
