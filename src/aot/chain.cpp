#include "aot/chain.h"

#include <algorithm>
#include <map>
#include <numeric>

#include <fmt/format.h>

#include "aot/kernel_arguments.h"
#include "base/checked.h"
#include "micro/kernels/linear.h"

namespace edgewise::aot {
namespace {

/// A long sequence goes several rows at a time, which bounds the time that rehearsals take.
constexpr int32_t kMostTurns = 256;
/// Instructions for choosing a turn and starting its kernel, and more for each stage that the choice passes.
constexpr int64_t kTurnCost = 250, kStageCost = 12;

int32_t band_of(const RowForm& rows, bool fills_tiles) {
  const int32_t unit = fills_tiles && rows.row_pixels > 0 ? EW_TILE / std::gcd(rows.row_pixels, int{EW_TILE}) : 1;
  return static_cast<int32_t>(round_up((rows.y.output + kMostTurns - 1) / kMostTurns, unit));
}

}  // namespace

std::optional<Chain> Chain::of(const Schedule& schedule, int first, int last, bool fills_tiles) {
  Chain chain(first, last);
  for (int layer = first; layer <= last; ++layer) {
    const std::optional<RowForm>& rows = schedule.layers[layer].rows;
    if (!rows) return std::nullopt;
    const int32_t input = chain.stage_of(schedule, rows->input, rows->y.input);
    const int32_t other = rows->other ? chain.stage_of(schedule, *rows->other, rows->y.output) : -1;
    if (input < 0 || (rows->other && other < 0)) return std::nullopt;
    const auto row_bytes =
        static_cast<int32_t>(rows->accumulates ? 0 : schedule.buffers[rows->output].size / rows->y.output);
    chain.stages_.push_back({rows->y, input, other, band_of(*rows, fills_tiles), 0, row_bytes, rows->y.output});
    chain.buffers_.push_back(rows->output);
    chain.layers_.push_back(layer);
  }
  chain.rehearse(schedule);
  chain.add_up_bytes(schedule);
  return chain;
}

int32_t Chain::stage_of(const Schedule& schedule, size_t buffer, int32_t rows) {
  const auto stage = static_cast<size_t>(std::ranges::find(buffers_, buffer) - buffers_.begin());
  if (stage == stages_.size()) {
    const auto row_bytes = static_cast<int32_t>(schedule.buffers[buffer].size / rows);
    stages_.push_back({{rows, rows, 1, 1, 1, 0}, -1, -1, 1, 0, row_bytes, rows});
    buffers_.push_back(buffer);
    layers_.push_back(-1);
  }
  return stages_[stage].y.output == rows && stages_[stage].row_bytes > 0 ? static_cast<int32_t>(stage) : -1;
}

void Chain::rehearse(const Schedule& schedule) {
  const auto count = static_cast<int32_t>(stages_.size());
  const auto ends_here = [&](size_t stage) { return schedule.buffers[buffers_[stage]].last_layer <= last_; };
  for (size_t output = 0; output < stages_.size(); ++output) {
    for (size_t input = 0; layers_[output] >= 0 && !ends_here(output) && input < stages_.size(); ++input) {
      if (layers_[input] < 0 && ends_here(input)) leads_.push_back({output, input, 0});
    }
  }
  std::vector<ew_held> held(count);
  std::vector<int32_t> capacities(count);
  ew_start_chain(stages_.data(), count, held.data());
  for (ew_turn turn; ew_plan_turn(stages_.data(), count, held.data(), &turn) != 0;) {
    const int32_t stage = turn.stage;
    const RowForm& rows = *schedule.layers[layers_[stage]].rows;
    // What is needed during a turn is what was needed before it.
    const int32_t end = std::exchange(held[stage].end, turn.first);
    const int32_t kept = ew_first_needed(stages_.data(), count, held.data(), stage);
    capacities[stage] = std::max(capacities[stage], end - kept);
    for (Lead& lead : leads_) {
      if (std::cmp_not_equal(lead.output, stage)) continue;
      const int64_t written =
          rows.accumulates ? schedule.buffers[rows.output].size : int64_t{end} * stages_[stage].row_bytes;
      const int32_t needed = ew_first_needed(stages_.data(), count, held.data(), static_cast<int32_t>(lead.input));
      if (needed < stages_[lead.input].y.output)
        lead.bytes = std::max(lead.bytes, written - int64_t{needed} * stages_[lead.input].row_bytes);
    }
    held[stage].end = end;
    const int64_t wasted_pixels = -(int64_t{turn.y.output} * rows.row_pixels) & (EW_TILE - 1);
    const int64_t slid = ends_here(stage) ? int64_t{turn.first - kept} * stages_[stage].row_bytes : 0;
    cost_ += kTurnCost + kStageCost * count + slid / 2 + wasted_pixels * rows.pixel_work;
  }
  for (size_t stage = 0; stage < stages_.size(); ++stage) {
    if (layers_[stage] >= 0 && ends_here(stage) && stages_[stage].row_bytes > 0)
      stages_[stage].capacity = capacities[stage];
  }
}

void Chain::add_up_bytes(const Schedule& schedule) {
  std::map<int, int64_t> scratch;
  for (size_t i = 0; i < schedule.buffers.size(); ++i) {
    const Buffer& buffer = schedule.buffers[i];
    if (buffer.last_layer < first_ || buffer.first_layer > last_) continue;
    const auto stage = static_cast<size_t>(std::ranges::find(buffers_, i) - buffers_.begin());
    if (stage < stages_.size() && stages_[stage].row_bytes > 0) {
      bytes_ += round_up(int64_t{stages_[stage].capacity} * stages_[stage].row_bytes, kBufferAlignment);
    } else {
      (stage == stages_.size() && buffer.first_layer >= first_ ? scratch[buffer.first_layer] : bytes_) += buffer.size;
    }
  }
  int64_t most_scratch = 0;
  for (const auto& [layer, bytes] : scratch) most_scratch = std::max(most_scratch, bytes);
  int64_t shared = 0;
  for (const Lead& lead : leads_) {
    const int64_t output = schedule.buffers[buffers_[lead.output]].size;
    shared = std::max(shared, std::min(output - lead.bytes, schedule.buffers[buffers_[lead.input]].size));
  }
  bytes_ += most_scratch - shared;
}

void Chain::change_buffers(std::vector<Buffer>& buffers) const {
  for (size_t i = 0; i < buffers.size(); ++i) {
    Buffer& buffer = buffers[i];
    if (buffer.first_layer >= first_ && buffer.first_layer <= last_) {
      if (std::ranges::count(buffers_, i) == 0) buffer.scratch_of = buffer.first_layer;
      buffer.first_layer = first_;
      buffer.overlaps.clear();
    }
    // The chain counts as its first layer. Nothing begins or ends at the others.
    if (buffer.last_layer >= first_ && buffer.last_layer <= last_) buffer.last_layer = first_;
  }
  for (size_t stage = 0; stage < stages_.size(); ++stage) {
    if (stages_[stage].row_bytes > 0)
      buffers[buffers_[stage]].size = int64_t{stages_[stage].capacity} * stages_[stage].row_bytes;
  }
  for (const Lead& lead : leads_) buffers[buffers_[lead.output]].overlaps.push_back({buffers_[lead.input], lead.bytes});
}

void Chain::change_layers(Schedule& schedule) const {
  using Kind = Statement::Kind;
  Record table{"ew_stage"};
  for (size_t i = 0; i < stages_.size(); ++i) {
    const ew_stage& stage = stages_[i];
    const ew_axis& y = stage.y;
    table.fields.push_back(
        {"", Record{.fields = {{"y", list_of(std::array<int64_t, 6>{y.input, y.output, y.size, y.stride, y.dilation,
                                                                    y.padding})},
                               {"input", stage.input},
                               {"other", stage.other},
                               {"band", stage.band},
                               {"offset", Symbol{schedule.buffers[buffers_[i]].name}},
                               {"row_bytes", stage.row_bytes},
                               {"capacity", stage.capacity}}}});
    if (layers_[i] < 0) continue;
    ScheduledLayer& layer = schedule.layers[layers_[i]];
    layer.statements.insert(layer.statements.begin(),
                            {.kind = Kind::Stage, .arguments = {static_cast<int64_t>(i), y.input}});
    layer.statements.push_back({Kind::End});
    layer.continues = layers_[i] != first_;
  }
  ScheduledLayer& first = schedule.layers[first_];
  first.op = fmt::format("{} to {} by rows", first.op, schedule.layers[last_].op);
  first.statements.insert(first.statements.begin(), {Kind::Chain, "kernels/rows.h", "", {table}});
  schedule.layers[last_].statements.push_back({Kind::End});
}

}  // namespace edgewise::aot
