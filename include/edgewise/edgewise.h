// The whole public API.
#pragma once

#include <string_view>

#include "edgewise/error.h"    // IWYU pragma: export
#include "edgewise/session.h"  // IWYU pragma: export

namespace edgewise {

/// "major.minor.patch"
std::string_view version();

}  // namespace edgewise
