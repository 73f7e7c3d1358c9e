// The elementwise functions as C expressions. Each is blank for a function that a bundle cannot compute.
#pragma once

#include <string>

#include "aot/schedule.h"

namespace edgewise::aot {

/// In terms of x, as ops/unary.cpp has it.
std::string c_expression(const UnaryFunction& function);
/// In terms of a and b.
std::string c_expression(const BinaryFunction& function);

}  // namespace edgewise::aot
