// Operators that rearrange or resize images, by working out where each pixel comes from.
#define EW_NO_HELIUM 1
#include "micro/interpreter/node.h"
#include "micro/kernels/resize.h"
#include "micro/resampling.h"

enum { kResizeBilinear = 23, kSpaceToBatch = 38 };

typedef struct {
  ew_ref input, output;
  int32_t batch, pixel_bytes;  ///< The batch is the images'.
  int32_t image[2], tiles[2], block[2], margin[2];
  int32_t zero_point, element_size;
} batch_step;

/// For images of one or two spatial axes.
static void prepare_batch(ew_node* node) {
  batch_step* step = (batch_step*)ew_node_step(node, sizeof(batch_step));
  const int to_batch = node->op->code == kSpaceToBatch;
  const ew_tensor* image = to_batch ? &node->input.tensor : &node->output.tensor;
  const ew_tensor* tiles = to_batch ? &node->output.tensor : &node->input.tensor;
  ew_operand blocks, margins;
  ew_node_input(node, 1, 1, &blocks);
  ew_node_input(node, 2, 1, &margins);
  const int32_t axes = blocks.elements;
  ew_types_fit(node, image->type == tiles->type && image->bytes > 0);
  if (!ew_supported(node, axes <= 2 && image->rank > axes && image->rank == tiles->rank, "this number of axes")) return;
  step->input = node->input.place;
  step->output = node->output.place;
  step->batch = image->shape[0];
  step->element_size = node->input.element_size;
  step->pixel_bytes = ew_elements_between(image, axes + 1, image->rank) * step->element_size;
  step->zero_point = ew_is_quantized(&node->output) ? node->output.tensor.zero_point : 0;
  int32_t batch = tiles->shape[0];
  for (int32_t i = 0; i < 2; ++i) {
    const int given = i < axes;
    const int32_t after = given ? ew_node_integer(node, &margins, 2 * i + 1) : 0;
    step->image[i] = given ? image->shape[1 + i] : 1;
    step->tiles[i] = given ? tiles->shape[1 + i] : 1;
    step->block[i] = given ? ew_node_integer(node, &blocks, i) : 1;
    step->margin[i] = given ? ew_node_integer(node, &margins, 2 * i) : 0;
    if (!ew_shapes_fit(
            node, step->block[i] > 0 && batch % step->block[i] == 0 && step->margin[i] >= 0 && after >= 0 &&
                      (int64_t)step->tiles[i] * step->block[i] == (int64_t)step->image[i] + step->margin[i] + after))
      return;
    batch /= step->block[i];
  }
  ew_shapes_fit(node, batch == step->batch &&
                          ew_elements_between(tiles, axes + 1, tiles->rank) * step->element_size == step->pixel_bytes);
}

static void run_batch(const void* data, ew_memory* memory) {
  const batch_step* step = (const batch_step*)data;
  const int to_batch = memory->op->code == kSpaceToBatch;
  char* image = (char*)ew_at(memory, to_batch ? step->input : step->output);
  char* pixel = (char*)ew_at(memory, to_batch ? step->output : step->input);
  const int32_t zero[] = {step->zero_point, 0}, bytes = step->pixel_bytes;
  for (int32_t tile = 0; tile < step->batch * step->block[0] * step->block[1]; ++tile) {
    const int32_t phase = tile / step->batch;
    for (int32_t i = 0; i < step->tiles[0] * step->tiles[1]; ++i, pixel += bytes) {
      const int32_t y = i / step->tiles[1] * step->block[0] + phase / step->block[1] - step->margin[0];
      const int32_t x = i % step->tiles[1] * step->block[1] + phase % step->block[1] - step->margin[1];
      if (y >= 0 && y < step->image[0] && x >= 0 && x < step->image[1]) {
        char* place = image + ((tile % step->batch * step->image[0] + y) * step->image[1] + x) * bytes;
        memcpy(to_batch ? pixel : place, to_batch ? place : pixel, (size_t)bytes);
      } else if (to_batch) {
        ew_fill(zero, step->element_size, pixel, bytes / step->element_size);
      }
    }
  }
}

EW_OPERATOR(ew_space_to_batch_nd, kSpaceToBatch, "SPACE_TO_BATCH_ND", EW_ANY_TYPE, 0, EW_APART, prepare_batch,
            run_batch, NULL, NULL)
EW_OPERATOR(ew_batch_to_space_nd, 37, "BATCH_TO_SPACE_ND", EW_ANY_TYPE, 0, EW_APART, prepare_batch, run_batch, NULL,
            NULL)

typedef struct {
  ew_ref input, output;
  int32_t rank;  ///< Up to the last axis that is padded.
  int32_t pieces, piece_bytes;
  int32_t repeats_edge;
  struct {
    int32_t input, output, before;
  } axes[EW_MAX_RANK];
} mirror_step;

static void prepare_mirror(ew_node* node) {
  mirror_step* step = (mirror_step*)ew_node_step(node, sizeof(mirror_step));
  const ew_tensor *input = &node->input.tensor, *output = &node->output.tensor;
  ew_operand amounts;
  ew_node_input(node, 1, 1, &amounts);
  ew_types_fit(node, input->type == output->type && input->bytes > 0);
  ew_shapes_fit(node, input->rank == output->rank);
  step->input = node->input.place;
  step->output = node->output.place;
  step->repeats_edge = ew_option(node, 0, 1, 0) != 0;
  for (int32_t i = 0; i < input->rank; ++i) {
    const int32_t before = ew_node_integer(node, &amounts, 2 * i), after = ew_node_integer(node, &amounts, 2 * i + 1);
    ew_shapes_fit(node, ew_min(before, after) >= 0 && ew_max(before, after) < input->shape[i] + step->repeats_edge &&
                            input->shape[i] + before + after == output->shape[i]);
    if (output->shape[i] != input->shape[i]) step->rank = i + 1;
    step->axes[i].input = input->shape[i];
    step->axes[i].output = output->shape[i];
    step->axes[i].before = before;
  }
  step->pieces = ew_elements_between(output, 0, step->rank);
  step->piece_bytes = (int32_t)output->bytes / step->pieces;
}

static void run_mirror(const void* data, ew_memory* memory) {
  const mirror_step* step = (const mirror_step*)data;
  for (int32_t piece = 0; piece < step->pieces; ++piece) {
    int32_t source = 0;
    for (int32_t i = step->rank - 1, rest = piece, stride = step->piece_bytes; i >= 0; --i) {
      const int32_t length = step->axes[i].input, at = rest % step->axes[i].output - step->axes[i].before;
      source += stride * (at < 0        ? -at - step->repeats_edge
                          : at < length ? at
                                        : 2 * length - 2 - at + step->repeats_edge);
      stride *= length;
      rest /= step->axes[i].output;
    }
    memcpy((char*)ew_at(memory, step->output) + piece * step->piece_bytes,
           (const char*)ew_at(memory, step->input) + source, (size_t)step->piece_bytes);
  }
}

EW_OPERATOR(ew_mirror_pad, 100, "MIRROR_PAD", EW_ANY_TYPE, 77, EW_APART, prepare_mirror, run_mirror, NULL, NULL)

typedef struct {
  ew_resize resize;
  ew_ref input, output, scratch;
  uint8_t aligns_corners, half_pixel_centres;
} resize_step;

static void prepare_resize(ew_node* node) {
  const ew_tensor *input = &node->input.tensor, *output = &node->output.tensor;
  const int is_linear = node->op->code == kResizeBilinear;
  const ew_format format = ew_any_format(node, &node->input);
  resize_step step = {{input->shape[0], input->shape[3], input->shape[1], input->shape[2], output->shape[1],
                       output->shape[2], input->type != EW_FLOAT32, format, format},
                      node->input.place,
                      node->output.place,
                      EW_NOWHERE,
                      (uint8_t)ew_option(node, is_linear ? 2 : 0, 1, 0),
                      (uint8_t)ew_option(node, is_linear ? 3 : 1, 1, 0)};
  ew_operand size;
  ew_node_input(node, 1, 1, &size);
  ew_types_fit(node, input->type == output->type && (!is_linear || input->type == EW_FLOAT32 ||
                                                     input->type == EW_INT8 || input->type == EW_INT16));
  ew_shapes_fit(node, input->rank == 4 && output->rank == 4 && input->shape[0] == output->shape[0] &&
                          input->shape[3] == output->shape[3] && ew_node_integer(node, &size, 0) == output->shape[1] &&
                          ew_node_integer(node, &size, 1) == output->shape[2]);
  if (is_linear)
    step.scratch = ew_node_scratch(node, 16 * ew_min(output->shape[1] + output->shape[2], EW_MAX_BYTES / 8));
  ew_node_keep(node, &step, sizeof(step));
}

static ew_sampling sampling_of(const resize_step* step, int is_across) {
  const ew_resize* resize = &step->resize;
  const ew_sampling axis = {is_across ? resize->input_width : resize->input_height,
                            is_across ? resize->output_width : resize->output_height, step->aligns_corners,
                            step->half_pixel_centres};
  return axis;
}

static void run_nearest(const void* data, ew_memory* memory) {
  const resize_step* step = (const resize_step*)data;
  const ew_sampling down = sampling_of(step, 0), across = sampling_of(step, 1);
  const int32_t bytes = step->resize.inner * ew_size_of(step->resize.input.type);
  char* output = (char*)ew_at(memory, step->output);
  for (int32_t line = 0; line < step->resize.outer * down.output; ++line) {
    const int32_t row = line / down.output * down.input + ew_nearest_source(&down, line % down.output);
    const char* input = (const char*)ew_at(memory, step->input) + row * across.input * bytes;
    for (int32_t x = 0; x < across.output; ++x, output += bytes)
      memcpy(output, input + ew_nearest_source(&across, x) * bytes, (size_t)bytes);
  }
}

static void run_bilinear(const void* data, ew_memory* memory) {
  const resize_step* step = (const resize_step*)data;
  const int32_t height = step->resize.output_height, count = height + step->resize.output_width;
  int32_t* sources = (int32_t*)ew_at(memory, step->scratch);
  float* weights = (float*)(void*)(sources + 2 * count);
  for (int32_t i = 0; i < count; ++i) {
    const ew_sampling axis = sampling_of(step, i >= height);
    ew_linear_sources(&axis, i >= height ? i - height : i, (int)step->resize.fixed_point, sources + 2 * i,
                      weights + 2 * i);
  }
  ew_resize_linear(&step->resize, sources, weights, ew_at(memory, step->input), ew_at(memory, step->output));
}

EW_OPERATOR(ew_resize_nearest_neighbor, 97, "RESIZE_NEAREST_NEIGHBOR", EW_ANY_TYPE, 74, EW_APART, prepare_resize,
            run_nearest, NULL, NULL)
EW_OPERATOR(ew_resize_bilinear, kResizeBilinear, "RESIZE_BILINEAR", EW_ANY_TYPE, 15, EW_APART, prepare_resize,
            run_bilinear, NULL, NULL)
