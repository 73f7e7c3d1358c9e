#pragma once

#include <memory>

#include "runtime/loaded_model.h"

namespace edgewise::python {

/// What stands behind `_native.Model`.
struct ModelHandle {
  const SourceModel& source() const { return loaded->source(); }

  std::shared_ptr<const LoadedModel> loaded;
};

}  // namespace edgewise::python
