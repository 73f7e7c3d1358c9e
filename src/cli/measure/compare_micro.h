#pragma once

#include <iosfwd>
#include <string>

#include "cli/common/options.h"

namespace edgewise::cli {

/// `compare --target`: measures a model under QEMU, compiled and interpreted, and prints the two side by side.
void compare_on_microcontroller(const ModelOptions& model, const std::string& target, bool json, std::ostream& out,
                                std::ostream& err);

}  // namespace edgewise::cli
