#include "micro/tflm/micro_interpreter.h"
