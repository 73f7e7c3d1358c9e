#include "micro/tflm/registrations.h"
