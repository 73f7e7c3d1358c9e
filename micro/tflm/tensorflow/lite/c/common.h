#include "micro/tflm/kernel.h"
