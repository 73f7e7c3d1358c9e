// The files that `edgewise compile --interpreter` writes.
#pragma once

#include "aot/bundle.h"
#include "aot/interpreted.h"

namespace edgewise::aot {

/// The interpreter's sources in micro/, TFLite Micro's headers in tensorflow/, and the model as NAME.h and NAME.c.
Files interpreter_files(const LoadedModel& model, const InterpreterNeeds& needs, const std::string& name);

}  // namespace edgewise::aot
