#include "micro/tflm/profiler.h"
