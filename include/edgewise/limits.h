// Bounds on what a model or an image may ask for. They hold for the whole process.
//
// The names are "tensor_bytes", "arena_bytes", "rank", "nodes", "nesting" and "image_pixels". Each starts with its
// value in EDGEWISE_LIMITS, such as "arena_bytes=64M,nodes=5000", or else with its default.
#pragma once

#include <cstdint>
#include <string_view>

#include "edgewise/export.h"

namespace edgewise {

EDGEWISE_API int64_t limit(std::string_view name);
/// Applies to what is loaded or planned from now on. Throws Error for an unknown name or a value out of range.
EDGEWISE_API void set_limit(std::string_view name, int64_t value);

}  // namespace edgewise
