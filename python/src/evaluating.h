#pragma once

#include "python/src/convert.h"

namespace edgewise::python {

/// Adds what stands behind `edgewise.evaluate`.
void bind_evaluating(nb::module_& module);

}  // namespace edgewise::python
