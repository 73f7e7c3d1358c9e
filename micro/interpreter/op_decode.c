// TFLM_DECODE, which expands each pair of inputs, codes and a table, into one output.
#define EW_NO_HELIUM 1
#include "micro/interpreter/node.h"
#include "micro/kernels/decode.h"

typedef struct {
  ew_coding coding;
  ew_ref codes, table, zero_points, output;
} decoding;

/// The step is their number, and then each of them.
static void prepare(ew_node* node) {
  ew_node_keep(node, &node->outputs.count, sizeof(int32_t));
  for (int32_t i = 0; i < node->outputs.count && node->reader->status == EW_OK; ++i) {
    ew_operand codes, table;
    const ew_operand* output = &node->output;
    ew_node_input(node, 2 * i, 1, &codes);
    ew_node_input(node, 2 * i + 1, 1, &table);
    ew_node_output(node, i, &node->output);
    if (!ew_valid(node,
                  ew_is_constant(&table) && table.tensor.bytes >= EW_CODING_HEADER_BYTES && output->tensor.bytes > 0,
                  "its table is missing"))
      return;
    const int has_zero_points =
        output->element_size == 1 && output->zero_points.count >= ew_max(output->scales.count, 1);
    decoding step = {{0, output->elements, output->element_size, 1, 1, 0, 0, (int32_t)codes.tensor.bytes,
                      (int32_t)table.tensor.bytes - EW_CODING_HEADER_BYTES},
                     codes.place,
                     table.place + EW_CODING_HEADER_BYTES,
                     has_zero_points ? EW_IN_MODEL | output->zero_points.start : EW_NOWHERE,
                     output->place};
    ew_supported(node,
                 ew_read_coding(&step.coding, node->reader->data + (table.place - EW_IN_MODEL)) &&
                     ew_set_channels(&step.coding, output->scales.count, output->scale_axis, output->tensor.rank),
                 "its compression");
    ew_node_keep(node, &step, sizeof(step));
  }
}

static void run(const void* data, ew_memory* memory) {
  const decoding* step = (const decoding*)(const void*)((const int32_t*)data + 1);
  for (const decoding* end = step + *(const int32_t*)data; step != end; ++step) {
    ew_require(memory, ew_decode_values(&step->coding, (const uint8_t*)ew_at(memory, step->codes),
                                        (const uint8_t*)ew_at(memory, step->table),
                                        (const uint8_t*)ew_at(memory, step->zero_points),
                                        (uint8_t*)ew_at(memory, step->output)));
  }
}

EW_OPERATOR(ew_decode, EW_CUSTOM, "TFLM_DECODE", EW_ANY_TYPE, 0, EW_SEVERAL_OUTPUTS, prepare, run, NULL, NULL)
