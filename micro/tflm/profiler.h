// TFLite Micro's profiler, which times each operator by GetCurrentTimeTicks.
#ifndef EDGEWISE_MICRO_TFLM_PROFILER_H_
#define EDGEWISE_MICRO_TFLM_PROFILER_H_

#include "micro/tflm/platform.h"

namespace tflite {

class MicroProfilerInterface {
 public:
  virtual ~MicroProfilerInterface() = default;
  /// Returns what EndEvent takes. The tag must outlive the profiler.
  virtual uint32_t BeginEvent(const char* tag) = 0;
  virtual void EndEvent(uint32_t event) = 0;

  /// So that firmware without a heap links.
  static void operator delete(void*) {}
};

/// Keeps the first 1,024 events since it was cleared.
class MicroProfiler : public MicroProfilerInterface {
 public:
  uint32_t BeginEvent(const char* tag) override;
  void EndEvent(uint32_t event) override;
  void ClearEvents() { count_ = 0; }

  uint32_t GetTotalTicks() const;
  void Log() const;
  void LogCsv() const;
  void LogTicksPerTagCsv() const;

 private:
  static constexpr uint32_t kMostEvents = 1024;

  struct Event {
    const char* tag;
    uint32_t ticks;  ///< Until it ends, the time at which it began.
  };
  Event events_[kMostEvents];
  uint32_t count_ = 0;
};

class ScopedMicroProfiler {
 public:
  ScopedMicroProfiler(const char* tag, MicroProfilerInterface* profiler)
      : profiler_(profiler), event_(profiler != nullptr ? profiler->BeginEvent(tag) : 0) {}
  ScopedMicroProfiler(const ScopedMicroProfiler&) = delete;
  ~ScopedMicroProfiler() {
    if (profiler_ != nullptr) profiler_->EndEvent(event_);
  }

 private:
  MicroProfilerInterface* profiler_;
  uint32_t event_;
};

}  // namespace tflite

#endif  // EDGEWISE_MICRO_TFLM_PROFILER_H_
