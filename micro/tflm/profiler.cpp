#include "micro/tflm/profiler.h"

#include <string.h>

namespace tflite {

uint32_t MicroProfiler::BeginEvent(const char* tag) {
  if (count_ == kMostEvents) return kMostEvents;
  events_[count_] = {tag, GetCurrentTimeTicks()};
  return count_++;
}

void MicroProfiler::EndEvent(uint32_t event) {
  if (event < count_) events_[event].ticks = GetCurrentTimeTicks() - events_[event].ticks;
}

uint32_t MicroProfiler::GetTotalTicks() const {
  uint32_t total = 0;
  for (uint32_t i = 0; i < count_; ++i) total += events_[i].ticks;
  return total;
}

void MicroProfiler::Log() const {
  for (const Event* event = events_; event != events_ + count_; ++event) {
    MicroPrintf("%s took %lu ticks (%lu ms).", event->tag, 0UL + event->ticks, 0UL + TicksToMs(event->ticks));
  }
}

void MicroProfiler::LogCsv() const {
  MicroPrintf("\"Event\",\"Tag\",\"Ticks\"");
  for (uint32_t i = 0; i < count_; ++i) MicroPrintf("%lu,%s,%lu", 0UL + i, events_[i].tag, 0UL + events_[i].ticks);
}

void MicroProfiler::LogTicksPerTagCsv() const {
  MicroPrintf("\"Unique Tag\",\"Total ticks across all events with that tag.\"");
  for (uint32_t i = 0; i < count_; ++i) {
    unsigned long total = 0;
    bool is_first = true;
    for (uint32_t other = 0; other < count_ && is_first; ++other) {
      if (strcmp(events_[other].tag, events_[i].tag) != 0) continue;
      is_first = other >= i;
      total += events_[other].ticks;
    }
    if (is_first) MicroPrintf("%s, %lu", events_[i].tag, total);
  }
  MicroPrintf("\"total number of ticks\", %lu", 0UL + GetTotalTicks());
}

}  // namespace tflite
