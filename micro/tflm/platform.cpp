#undef TF_LITE_STRIP_ERROR_STRINGS
#include "micro/tflm/platform.h"

#include <stdio.h>

namespace {

DebugLogCallback log_callback = nullptr;

void log_text(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  DebugLog(format, arguments);
  va_end(arguments);
}

}  // namespace

void VMicroPrintf(const char* format, va_list arguments) {
  DebugLog(format, arguments);
  log_text("\r\n");
}

void MicroPrintf(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  VMicroPrintf(format, arguments);
  va_end(arguments);
}

int MicroSnprintf(char* buffer, size_t size, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = vsnprintf(buffer, size, format, arguments);
  va_end(arguments);
  return length;
}

__attribute__((weak)) void RegisterDebugLogCallback(DebugLogCallback callback) { log_callback = callback; }

__attribute__((weak)) void DebugLog(const char* format, va_list arguments) {
  char text[256];
  vsnprintf(text, sizeof(text), format, arguments);
  if (log_callback != nullptr) {
    log_callback(text);
  } else {
    fputs(text, stderr);
  }
}

namespace tflite {

__attribute__((weak)) void InitializeTarget() {}
__attribute__((weak)) uint32_t ticks_per_second() { return 0; }
__attribute__((weak)) uint32_t GetCurrentTimeTicks() { return 0; }

}  // namespace tflite
