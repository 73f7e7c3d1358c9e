#pragma once

#include <vector>

#include "runtime/loaded_model.h"

namespace edgewise {

/// The main graph's outputs, with the dimensions that the file leaves open filled in where lowering the model for a few
/// sizes of its inputs shows them to be fixed, or equal to a named dimension of an input. For reports only.
std::vector<TensorInfo> inferred_outputs(const LoadedModel& model);

}  // namespace edgewise
