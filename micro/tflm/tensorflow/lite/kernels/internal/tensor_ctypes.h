#include "micro/tflm/tensor.h"
