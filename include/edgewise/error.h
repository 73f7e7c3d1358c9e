#pragma once

#include <stdexcept>
#include <string>

#include "edgewise/export.h"

namespace edgewise {

enum class EDGEWISE_API ErrorKind {
  File,             ///< A file cannot be opened, read or written.
  InvalidModel,     ///< The model is damaged, or its tensors do not fit together.
  Unsupported,      ///< The model is valid, but needs something that Edgewise lacks, or exceeds a limit.
  InvalidArgument,  ///< The caller gave a wrong name, shape, type or option.
  Runtime,          ///< A run failed on the values that it met, or memory ran out.
  Cancelled,        ///< A run was cancelled, or passed its timeout.
};

/// The one exception that Edgewise throws. Its message is a line that names the file, the node and the cause.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace edgewise
