// Running a chain of layers a few rows at a time, so that the tensors between them never exist whole.
//
// The last stage that has its inputs always runs next. A tensor inside the chain holds a few rows, and slides those
// that are still needed to its start when it is full. Nothing is computed twice.
#ifndef EDGEWISE_MICRO_KERNELS_ROWS_H_
#define EDGEWISE_MICRO_KERNELS_ROWS_H_

#include "micro/kernels/walk.h"
#include "micro/kernels/window.h"

/// A layer and its output, or a tensor from before the chain.
typedef struct {
  ew_axis y;
  int32_t input;      ///< The stage under its window; -1 for a tensor from before.
  int32_t other;      ///< The stage whose rows it joins to its own, or -1.
  int32_t band;       ///< The rows that it writes in one turn.
  int32_t offset;     ///< In the arena.
  int32_t row_bytes;  ///< 0 if every row goes into one result.
  int32_t capacity;   ///< In rows.
} ew_stage;

/// The rows that a stage's tensor holds.
typedef struct {
  int32_t first, end;
} ew_held;

typedef struct {
  int32_t stage;
  int32_t first;                 ///< The output's row.
  ew_axis y;                     ///< The stage's, for these rows alone.
  int32_t input, other, output;  ///< In the arena.
  int32_t slide_from, slide_bytes;
} ew_turn;

EW_INLINE void ew_start_chain(const ew_stage* stages, int32_t count, ew_held* held) {
  for (int32_t i = 0; i < count; ++i) {
    held[i].first = 0;
    held[i].end = stages[i].input < 0 ? stages[i].y.output : 0;
  }
}

/// The first row of a stage's tensor that a turn still to come will read.
EW_INLINE int32_t ew_first_needed(const ew_stage* stages, int32_t count, const ew_held* held, int32_t stage) {
  int32_t first = held[stage].end;
  for (int32_t i = stage + 1; i < count; ++i) {
    const ew_stage* reader = stages + i;
    if (held[i].end == reader->y.output) continue;
    if (reader->input == stage) first = ew_min(first, ew_max(held[i].end * reader->y.stride - reader->y.padding, 0));
    if (reader->other == stage) first = ew_min(first, held[i].end);
  }
  return first;
}

EW_INLINE int32_t ew_row_place(const ew_stage* stages, const ew_held* held, int32_t stage, int32_t row) {
  return stages[stage].offset + (row - held[stage].first) * stages[stage].row_bytes;
}

/// Chooses the next turn, and counts it as done. False once there is none.
EW_KERNEL int ew_plan_turn(const ew_stage* stages, int32_t count, ew_held* held, ew_turn* turn) {
  for (int32_t i = count - 1; i >= 0; --i) {
    const ew_stage* stage = stages + i;
    const int32_t first = held[i].end, end = ew_min(first + stage->band, stage->y.output);
    if (first == end) continue;
    const int32_t reach = (end - 1) * stage->y.stride + (stage->y.size - 1) * stage->y.dilation + 1 - stage->y.padding;
    const int32_t bottom = ew_clamp(reach, 0, stage->y.input);
    if (held[stage->input].end < bottom || (stage->other >= 0 && held[stage->other].end < end)) continue;

    turn->slide_bytes = 0;
    if (end - held[i].first > stage->capacity) {
      const int32_t kept = ew_first_needed(stages, count, held, i);
      turn->slide_from = ew_row_place(stages, held, i, kept);
      turn->slide_bytes = (first - kept) * stage->row_bytes;
      held[i].first = kept;
    }
    const int32_t start = first * stage->y.stride - stage->y.padding, top = ew_clamp(start, 0, bottom);
    turn->stage = i;
    turn->first = first;
    turn->y = stage->y;
    turn->y.input = bottom - top;
    turn->y.output = end - first;
    turn->y.padding = top - start;
    turn->input = ew_row_place(stages, held, stage->input, top);
    turn->other = stage->other >= 0 ? ew_row_place(stages, held, stage->other, first) : 0;
    turn->output = ew_row_place(stages, held, i, first);
    held[i].end = end;
    return 1;
  }
  return 0;
}

/// The same, and makes room for the turn's rows.
EW_KERNEL int ew_next_turn(const ew_stage* stages, int32_t count, ew_held* held, uint8_t* arena, ew_turn* turn) {
  if (!ew_plan_turn(stages, count, held, turn)) return 0;
  if (turn->slide_bytes > 0)
    ew_move_down(arena + stages[turn->stage].offset, arena + turn->slide_from, turn->slide_bytes);
  return 1;
}

EW_KERNEL ew_window ew_window_of_turn(const ew_window* whole, const ew_turn* turn) {
  ew_window window = *whole;
  window.y = turn->y;
  return window;
}

#endif  // EDGEWISE_MICRO_KERNELS_ROWS_H_
