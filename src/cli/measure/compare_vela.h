// What Arm's compiler, Vela, makes of a model for an Ethos-U NPU.
#pragma once

#include <iosfwd>
#include <string>

#include "cli/common/options.h"

namespace edgewise::cli {

/// `target` is one of Vela's accelerator configurations, such as "ethos-u55-128".
void compare_on_ethos_u(const ModelOptions& model, const std::string& target, bool json, std::ostream& out,
                        std::ostream& err);

}  // namespace edgewise::cli
