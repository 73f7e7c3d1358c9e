#include "micro/tflm/allocator.h"
