#pragma once

#include <nanobind/nanobind.h>

namespace edgewise::python {

/// Adds `convert`, `quantize` and their options. `Model` must be bound already.
void bind_writing(nanobind::module_& module);

}  // namespace edgewise::python
