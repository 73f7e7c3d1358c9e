#include "micro/tflm/interpreter.h"
