#include "micro/tflm/resolver.h"
