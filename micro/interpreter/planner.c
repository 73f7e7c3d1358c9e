#include "micro/interpreter/planner.h"

static int lists(ew_reader* reader, ew_vector tensors, int32_t tensor) {
  for (int32_t i = 0; i < tensors.count; ++i) {
    if (ew_item(reader, tensors, i) == tensor) return 1;
  }
  return 0;
}

static int32_t last_reader(const ew_planner* planner, int32_t tensor) {
  ew_reader* reader = planner->reader;
  if (tensor == -1) return planner->node;
  if (lists(reader, reader->outputs, tensor)) return INT32_MAX;
  int32_t node = reader->operators.count - 1;
  for (; node > planner->node; --node) {
    const uint32_t table = ew_table_item(reader, reader->operators, node);
    if (lists(reader, ew_vector_field(reader, table, EW_OPERATOR_INPUTS, 4), tensor)) break;
  }
  return node;
}

static ew_block* block_of(ew_planner* planner, int32_t tensor) {
  for (int32_t i = 0; tensor != -1 && i < planner->count; ++i) {
    if (planner->blocks[i].tensor == tensor) return &planner->blocks[i];
  }
  return NULL;
}

void ew_planner_start(ew_planner* planner, ew_reader* reader, uint32_t capacity) {
  planner->reader = reader;
  planner->capacity = capacity;
  planner->extent = planner->peak = 0;
  planner->node = -1;
  planner->high = 0;
  planner->count = 0;
}

void ew_planner_enter(ew_planner* planner, int32_t node, int32_t input) {
  int32_t kept = 0;
  for (int32_t i = 0; i < planner->count; ++i) {
    if (planner->blocks[i].last_node >= node) planner->blocks[kept++] = planner->blocks[i];
  }
  planner->count = kept;
  planner->node = node;
  const ew_block* block = block_of(planner, input);
  planner->high = block != NULL && block->start + block->end < planner->capacity;
}

ew_ref ew_planner_add(ew_planner* planner, int32_t tensor, uint32_t bytes) {
  ew_reader* reader = planner->reader;
  ew_check(reader, block_of(planner, tensor) == NULL, EW_INVALID_MODEL, "a tensor is written twice");
  ew_check(reader, bytes <= EW_MAX_BYTES && planner->extent <= 2U * EW_MAX_BYTES, EW_UNSUPPORTED,
           "the arena would be too large");
  if (!ew_check(reader, planner->count < EW_MOST_ALIVE, EW_UNSUPPORTED, "over 48 tensors are alive at once")) return 0;
  bytes = (bytes + 7) & ~7U;

  // Gap i lies before block i. With no gap that holds it, it goes above them all.
  int32_t chosen = -1;
  uint32_t start = 0, low = 0, alive = bytes;
  for (int32_t i = 0; i <= planner->count; ++i) {
    const uint32_t high = i < planner->count ? planner->blocks[i].start : planner->capacity;
    if (high >= low + bytes && (chosen < 0 || planner->high)) {
      chosen = i;
      start = planner->high ? high - bytes : low;
    }
    if (i == planner->count) break;
    low = planner->blocks[i].end;
    alive += low - high;
  }
  if (chosen < 0) {
    chosen = planner->count;
    start = low;
  }

  for (int32_t i = planner->count++; i > chosen; --i) planner->blocks[i] = planner->blocks[i - 1];
  const ew_block block = {tensor, last_reader(planner, tensor), start, start + bytes};
  planner->blocks[chosen] = block;
  if (block.end > planner->extent) planner->extent = block.end;
  if (alive > planner->peak) planner->peak = alive;
  return start;
}

ew_ref ew_planner_reuse(ew_planner* planner, int32_t old_tensor, int32_t tensor) {
  ew_block* block = block_of(planner, old_tensor);
  if (block == NULL || block->last_node != planner->node || block_of(planner, tensor) != NULL) return EW_NOWHERE;
  // The node may still look its input up, so the old name stays, on a block of no size.
  if (planner->count == EW_MOST_ALIVE) return EW_NOWHERE;
  for (ew_block* other = planner->blocks + planner->count++; other != block; --other) other[0] = other[-1];
  block[0].end = block[0].start;
  block[1].tensor = tensor;
  block[1].last_node = last_reader(planner, tensor);
  return block->start;
}

ew_ref ew_planner_find(ew_planner* planner, int32_t tensor) {
  const ew_block* block = block_of(planner, tensor);
  return block != NULL ? block->start : EW_NOWHERE;
}
