#include "micro/interpreter/planner.h"

#include <string.h>

static int lists(ew_reader* reader, ew_vector tensors, int32_t tensor) {
  for (int32_t i = 0; i < tensors.count; ++i) {
    if (ew_item(reader, tensors, i) == tensor) return 1;
  }
  return 0;
}

static int32_t last_reader(const ew_planner* planner, int32_t tensor) {
  ew_reader* reader = planner->reader;
  if (lists(reader, reader->outputs, tensor)) return INT32_MAX;
  int32_t node = reader->operators.count - 1;
  for (; node > planner->node; --node) {
    const uint32_t table = ew_table_item(reader, reader->operators, node);
    if (lists(reader, ew_vector_field(reader, table, EW_OPERATOR_INPUTS, 4), tensor)) break;
  }
  return node;
}

static ew_block* block_of(ew_planner* planner, int32_t tensor) {
  for (ew_block* block = planner->blocks; tensor >= 0 && block != planner->blocks + planner->count; ++block) {
    if (block->tensor == tensor && block->depth == planner->depth) return block;
  }
  return NULL;
}

/// Null after a failure.
static ew_block* insert_block(ew_planner* planner, int32_t index, int32_t tensor, ew_ref place) {
  ew_reader* reader = planner->reader;
  ew_check(reader, block_of(planner, tensor) == NULL, EW_INVALID_MODEL, "a tensor is written twice");
  if (planner->count >= EW_OWN_BLOCKS) {
    if (!ew_check(reader, (size_t)planner->count < planner->workspace_bytes / sizeof(ew_block), EW_ARENA_TOO_SMALL,
                  "the arena is too small to plan this model in"))
      return NULL;
    if (planner->blocks == planner->own_blocks)
      planner->blocks = (ew_block*)memcpy(planner->workspace, planner->own_blocks, sizeof(planner->own_blocks));
  }
  ew_block* block = planner->blocks + index;
  for (ew_block* other = planner->blocks + planner->count++; other != block; --other) other[0] = other[-1];
  if (planner->count > planner->most) planner->most = planner->count;
  const ew_block inserted = {tensor, planner->node, place, 0, (int16_t)planner->depth, 0};
  *block = inserted;
  return block;
}

void ew_planner_start(ew_planner* planner, ew_reader* reader, ew_layout layout) {
  planner->reader = reader;
  planner->layout = layout;
  planner->extent = layout.is_offline ? layout.capacity : 0;
  planner->peak = 0;
  planner->overlaps = planner->high = 0;
  planner->depth = planner->count = planner->most = 0;
  planner->node = -1;
  planner->blocks = planner->own_blocks;
}

void ew_planner_enter(ew_planner* planner, int32_t node, int32_t input) {
  ew_block* kept = planner->blocks;
  for (const ew_block* block = kept; block != planner->blocks + planner->count; ++block) {
    if (block->depth < planner->depth || (block->depth == planner->depth && block->last_node >= node)) *kept++ = *block;
  }
  planner->count = (int32_t)(kept - planner->blocks);
  planner->node = node;
  const ew_block* block = block_of(planner, input);
  planner->high = block != NULL && block->holds && 2 * block->place + block->bytes < planner->layout.capacity;
}

void ew_planner_leave(ew_planner* planner, int32_t node) {
  --planner->depth;
  ew_planner_enter(planner, node, -1);
}

ew_ref ew_planned_place(const ew_planner* planner, int32_t tensor) {
  if (!planner->layout.is_offline || planner->depth > 0) return EW_NOWHERE;
  const int32_t offset = ew_item(planner->reader, planner->reader->offsets, tensor);
  return offset >= 0 ? (ew_ref)offset : EW_NOWHERE;
}

/// The lowest or highest gap that holds it and starts at `low` or later, or else the first place above all blocks.
static ew_ref free_place(const ew_planner* planner, uint32_t low, uint32_t bytes) {
  ew_ref place = EW_NOWHERE;
  for (int32_t i = 0; i <= planner->count; ++i) {
    const ew_block* block = i < planner->count ? planner->blocks + i : NULL;
    if (block != NULL && !block->holds) continue;
    const uint32_t high = (block != NULL ? block->place : planner->layout.capacity) & ~7U;
    if (high >= low + bytes && (place == EW_NOWHERE || planner->high)) place = planner->high ? high - bytes : low;
    if (block != NULL && block->place + block->bytes > low) low = (block->place + block->bytes + 7) & ~7U;
  }
  return place != EW_NOWHERE ? place : low;
}

/// With `place` EW_NOWHERE, wherever it fits from `low` on.
static ew_block* hold(ew_planner* planner, int32_t tensor, ew_ref place, uint32_t low, uint32_t bytes) {
  if (!ew_check(planner->reader, bytes <= EW_MAX_BYTES && planner->extent <= 2U * EW_MAX_BYTES, EW_UNSUPPORTED,
                "the arena would be too large"))
    return NULL;
  if (place == EW_NOWHERE) place = free_place(planner, low, bytes = (bytes + 7) & ~7U);
  int32_t index = 0;
  uint32_t alive = bytes;
  for (int32_t i = 0; i < planner->count; ++i) {
    const ew_block* other = planner->blocks + i;
    if (!other->holds) continue;
    if (other->place <= place) index = i + 1;
    planner->overlaps |= other->place < place + bytes && place < other->place + other->bytes;
    alive += other->bytes;
  }
  ew_block* block = insert_block(planner, index, tensor, place);
  if (block == NULL) return NULL;
  block->bytes = bytes;
  block->holds = 1;
  if (place + bytes > planner->extent) planner->extent = place + bytes;
  if (alive > planner->peak) planner->peak = alive;
  return block;
}

ew_ref ew_planner_add(ew_planner* planner, int32_t tensor, uint32_t bytes) {
  // It could outlive a gap in the file's plan.
  const uint32_t low = planner->layout.is_offline && planner->depth == 0 ? planner->layout.capacity : 0;
  ew_block* block = hold(planner, tensor, ew_planned_place(planner, tensor), low, bytes);
  if (block == NULL) return 0;
  block->last_node = last_reader(planner, tensor);
  return block->place;
}

ew_ref ew_planner_lend(ew_planner* planner, int32_t tensor, uint32_t bytes) {
  const ew_block* block = hold(planner, tensor, EW_NOWHERE, 0, bytes);
  return block != NULL ? block->place : 0;
}

ew_ref ew_planner_reuse(ew_planner* planner, int32_t old_tensor, int32_t tensor) {
  ew_block* old = block_of(planner, old_tensor);
  if (old == NULL || !old->holds || old->last_node != planner->node) return EW_NOWHERE;
  const ew_ref place = old->place, planned = ew_planned_place(planner, tensor);
  if (planned == EW_NOWHERE ? ew_planned_place(planner, old_tensor) != EW_NOWHERE : planned != place) return EW_NOWHERE;
  // The node may still look its input up, so the old name stays.
  old->holds = 0;
  ew_block* block = hold(planner, tensor, place, 0, old->bytes);
  if (block != NULL) block->last_node = last_reader(planner, tensor);
  return place;
}

ew_block* ew_planner_name(ew_planner* planner, int32_t tensor, ew_ref place) {
  ew_block* block = insert_block(planner, planner->count, tensor, place);
  if (block != NULL && tensor >= 0) block->last_node = last_reader(planner, tensor);
  return block;
}

ew_ref ew_planner_find(ew_planner* planner, int32_t tensor) {
  const ew_block* block = block_of(planner, tensor);
  return block != NULL ? block->place : EW_NOWHERE;
}
