#include "drop_in/tensorflowlite_c/reporter.h"

#include <cstdio>

#include "edgewise/error.h"

namespace edgewise::lite {
namespace {

/// The caller's function wants a va_list, which only a variadic function can make.
void forward(const Reporter& reporter, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  reporter.function(reporter.user_data, format, arguments);
  va_end(arguments);
}

}  // namespace

Status Reporter::report(const std::exception& error) const noexcept {
  if (function != nullptr) {
    forward(*this, "%s", error.what());
  } else {
    std::fprintf(stderr, "ERROR: %s\n", error.what());
  }
  const auto* ours = dynamic_cast<const Error*>(&error);
  return ours != nullptr && ours->kind() == ErrorKind::Cancelled ? Status::Cancelled : Status::Error;
}

}  // namespace edgewise::lite
