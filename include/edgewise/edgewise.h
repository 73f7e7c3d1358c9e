// The whole C++ API. edgewise/c_api.h is the one for C.
#pragma once

#include <string_view>

#include "edgewise/error.h"    // IWYU pragma: export
#include "edgewise/limits.h"   // IWYU pragma: export
#include "edgewise/session.h"  // IWYU pragma: export

namespace edgewise {

/// "major.minor.patch"
EDGEWISE_API std::string_view version();

}  // namespace edgewise
