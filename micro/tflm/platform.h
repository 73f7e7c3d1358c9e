// Printing and time. A port defines any of the last four functions, which are weak, as it does for TFLite Micro.
#ifndef EDGEWISE_MICRO_TFLM_PLATFORM_H_
#define EDGEWISE_MICRO_TFLM_PLATFORM_H_

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#ifdef TF_LITE_STRIP_ERROR_STRINGS
template <typename... Arguments>
inline void MicroPrintf(const Arguments&...) {}
#else
/// Adds the end of the line.
void MicroPrintf(const char* format, ...);
#endif
void VMicroPrintf(const char* format, va_list arguments);
int MicroSnprintf(char* buffer, size_t size, const char* format, ...);

/// Where DebugLog sends its text, in place of the standard error stream.
typedef void (*DebugLogCallback)(const char* text);
extern "C" void RegisterDebugLogCallback(DebugLogCallback callback);

extern "C" void DebugLog(const char* format, va_list arguments);

namespace tflite {

void InitializeTarget();
/// Both are 0 without a port.
uint32_t ticks_per_second();
uint32_t GetCurrentTimeTicks();

inline uint32_t TicksToMs(uint32_t ticks) {
  return ticks_per_second() > 0 ? static_cast<uint32_t>(uint64_t{ticks} * 1000 / ticks_per_second()) : 0;
}

}  // namespace tflite

#endif  // EDGEWISE_MICRO_TFLM_PLATFORM_H_
