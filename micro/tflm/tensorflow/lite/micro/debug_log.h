#include "micro/tflm/platform.h"
