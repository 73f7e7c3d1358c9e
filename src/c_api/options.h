#pragma once

#include <span>

#include "edgewise/c_api.h"
#include "edgewise/session.h"

namespace edgewise::c_api {

/// Throws InvalidArgument, naming the option.
SessionOptions parse_options(std::span<const edgewise_option> given);

}  // namespace edgewise::c_api
