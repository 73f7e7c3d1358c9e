#pragma once

#include "media/json.h"

namespace edgewise {

/// What a result was measured on: `architecture`, `cpu`, `cores`, `system`, and `board` if the device tree names one.
Json describe_machine();

}  // namespace edgewise
